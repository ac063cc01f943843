/* What to sample, and how. */
#pragma once

#include "process/cpu_list.h"
#include "process/target_reader.h"

enum {
    USUAL_RATE = 99 /* of a recording, in hertz */
};

/* A task is a target if it passes every filter that is set. */
struct capture_targets {
    pid_vector pids;
    pid_vector tids;
    bool follows_children;
    text_vector cgroups;
    text_vector names;
    u32_vector users;
    const char *match; /* a regular expression, or NULL */
    bool has_cpus;
    struct cpu_list cpus;
    bool includes_idle;
    bool were_absent;             /* no process passed the filters at the start */
    pid_t launched_pid;           /* a process of ours, which becomes a target when it execs */
    const char *launched_program; /* what it will exec, as far as can be told; or NULL */
};

/* Whether a thread can pass the filters for only a part of its time. */
static inline bool targets_come_and_go(const struct capture_targets *targets)
{
    return targets->has_cpus || targets->names.count || targets->users.count || targets->match;
}

struct capture_options {
    struct capture_targets targets;
    const struct source *source;
    void *prepared; /* by the source; freed with the options */
    text_vector events;
    unsigned rate;
    unsigned period;  /* 0 to keep to the rate */
    int64_t duration; /* 0 for no limit */
    bool user_only;
    bool kernel_only;
    bool is_timed;
    bool wants_waker_stacks;
    bool keeps_command_lines;
    const struct owners *owners; /* to tell of containers, or NULL */
    const char *btf_path;
    const struct naming_options *naming; /* for finding debug files; or NULL */
    bool has_small_tables;               /* so that tests can see eviction at work */

    /* For recording the input, and replaying it. NULL otherwise. */
    struct input_tap *tap;
    const struct target_reader *target_reader;
};
