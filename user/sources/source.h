/*
 * A source is what `--mode` chooses: what fires, and what each sample then stands for.
 *
 * Its triggers are its halves in the kernel. Sources can share one: wall time is the clock and the
 * waits together. Everything between a trigger and the source is common to all: targets, filters,
 * stacks, runtimes and names.
 *
 * Its observer, if it has one, reads what a target has recorded by itself (observe/observer.h). A
 * source can have both, for different targets. One without triggers loads no BPF.
 *
 *  - Only the triggers of the chosen source are loaded.
 *  - A sample is counted as taken when a trigger sends it. It is then lost, filtered by `counts`,
 *    or given to `weigh` exactly once, though not always in order of time.
 *  - The first sample type is a count.
 *  - Only a trigger calls on the kernel, so a source can be tested by replay.
 *
 * To add one, called NAME:
 *  1. In user/sources/NAME, define a `const struct source`, and list it in sources.c.
 *  2. If it needs a trigger of its own: in bpf/sources/NAME write contract.h, with the structs
 *     NAME_settings, NAME_details and NAME_scratch, and programs.h, whose programs and maps are all
 *     called NAME_something. Each program starts with is_current_load(), and ends in send_sample().
 *     Define a `const struct trigger`, and add a line to EACH_TRIGGER in include/seams.h.
 *     If it reads its targets from outside, define a `const struct observer` instead.
 *  3. Test it on a program whose true totals are known, and in the Linux 5.10 and arm64 guests.
 */
#pragma once

#include "capture/kernel/cpu_events.h"
#include "capture/stacks/recording_writer.h"
#include "capture/stats.h"

enum {
    MAX_SOURCE_TRIGGERS = 4
};

/* How a trigger hands over samples that do not come through the ring. */
struct sample_intake {
    const struct programs *programs; /* the current load */
    void (*add)(struct sample_intake *intake, struct raw_sample *samples, size_t count);
    uint64_t failed_sweeps; /* for a trigger to count */
};

struct probe_plan;

/* Any function may be NULL. */
struct trigger {
    const char *name;
    enum trigger_id id;
    /* These three are called for each load of the programs, and the last for each online CPU. */
    void (*configure)(struct programs *programs, const struct capture_options *options,
                      const struct sizes *sizes, struct trigger_settings *settings);
    int (*attach)(struct programs *programs);
    int (*open_on_cpu)(const struct programs *programs, const struct capture_options *options,
                       struct cpu_event *cpu);
    /* For each online CPU, several times a second while sampling goes on. */
    void (*tune_cpu)(const struct programs *programs, struct kernel_maps *maps,
                     struct cpu_event *cpu);
    /* Just before time begins to count. */
    int (*start)(struct sample_intake *intake);
    /* Hands over what is in progress, before a recording is taken and at the end. */
    void (*flush)(struct sample_intake *intake);
    /*
     * Now and then hands over sleepers that do not count. Generated code is named from its
     * process's memory, which is gone once the process's end has woken them.
     */
    void (*preview)(struct sample_intake *intake);
    /* Returns whether it has functions to probe, as capture/probes/plan.h describes. */
    bool (*plan_probes)(const struct capture_options *options, struct probe_plan *plan);
};

/* The time that a profile is about. Each is FOREVER until it has come. */
struct counted_time {
    int64_t started_at;
    int64_t stopped_at;
    pid_t launched_pid; /* a command, whose time counts from its exec; or 0 */
    int64_t launched_at;
};

static inline int64_t counted_from(const struct counted_time *time, pid_t pid)
{
    return time->launched_pid && pid == time->launched_pid ? time->launched_at : time->started_at;
}

/* What a source works with while it runs. */
struct source_run {
    const struct capture_options *options;
    const struct counted_time *time;
    struct recording_writer *writer;
    void *state; /* `state_size` zeroes at first */
    struct capture_stats *stats;
};

struct sample_type {
    const char *name;
    const char *unit;
};

struct source {
    const char *name;
    const struct sample_type *sample_types; /* ends with {0} */
    const char *default_sample_type;        /* or NULL for the last */
    /* Without this, the period is the time between two ticks, and has the last sample type. */
    struct sample_type period_type;
    int64_t period;
    const struct observer *observer; /* or NULL */
    bool is_snapshot; /* it tells how things stand, so it needs no duration and cannot be summed */
    const struct trigger *triggers[MAX_SOURCE_TRIGGERS]; /* ends with NULL */
    bool can_count_idle_time;
    bool keeps_to_rate; /* no CPU takes more samples in any second */
    bool
        is_thinned; /* it picks samples out of events: -c applies, and the default rate is higher */
    bool needs_whole_window;     /* a recording that is cut for its size would change its values */
    bool needs_kernel_btf;       /* and cannot do with a file given to --btf */
    const char *advice_if_empty; /* or NULL */
    const char *check_topic;     /* if `bpfprof check` should load its programs */
    const char *check_fix;       /* what it says if they are refused */

    /* May be NULL. Before anything is loaded, puts a source that fits the options in its place. */
    int (*prepare)(struct capture_options *options, struct error *error);

    size_t state_size;
    /* Adds the sample, whose stacks are in the recording, with its labels and values. */
    void (*weigh)(const struct source_run *run, const struct raw_sample *sample,
                  struct recorded_sample recorded);
    /* The rest may be NULL. Whether a sample from after the start belongs in the profile. */
    bool (*counts)(const struct source_run *run, const struct sample_record *record);
    /* The samples of this trigger only tell about others. They count as filtered. */
    const struct trigger *aside_trigger;
    void (*take_aside)(const struct source_run *run, const struct raw_sample *sample,
                       struct recorded_stack user_stack);
    /* Takes a RECORD_OF_SOURCE. */
    void (*take_record)(const struct source_run *run, struct span record);
    /* The last word on a recording's values before it is handed over. */
    void (*settle)(const struct source_run *run);
    void (*deinit)(void *state);
};

/* Ends with NULL. The first is the default. */
extern const struct source *const sources[];

/* By runtime_id, or NULL: what a recording learns of a runtime besides its samples. */
extern const struct observer *const runtime_observers[RUNTIME_COUNT];

/* Whether a run is over as soon as it has started. */
static inline bool source_is_instant(const struct source *source,
                                     const struct capture_options *options)
{
    return source->is_snapshot && !options->duration && !options->targets.launched_pid;
}

size_t source_value_count(const struct source *source);
/* An empty profile, with the sample types and the period of the options' source. */
void source_init_profile(const struct capture_options *options, struct profile *profile);

/* NOLINTBEGIN(bugprone-macro-parentheses): `each` is a name being declared */
#define trigger_for_each(each, source) \
    for (const struct trigger *const *each = (source)->triggers; *each; each++)
/* NOLINTEND(bugprone-macro-parentheses) */
