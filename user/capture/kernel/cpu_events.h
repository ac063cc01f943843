/* Each online CPU's perf events: one that tracks tasks, and those of the source's triggers. */
#pragma once

#include <linux/perf_event.h>

#include "capture/kernel/pace.h"
#include "capture/kernel/programs.h"

struct trigger_event {
    int descriptor;
    bool takes_samples;
    void *pages; /* or NULL */
    /* For its trigger to use, as it tunes it. */
    uint64_t period;
    uint64_t count;
    int64_t counted_at;
    struct pace pace;
};

struct cpu_event {
    uint32_t number;
    bool is_chosen; /* as a target */
    int tracker;
    struct perf_event_mmap_page *page; /* the tracker's ring follows it */
    size_t mapped_size;
    VECTOR(struct trigger_event) trigger_events;
};

struct cpu_events {
    VECTOR(struct cpu_event) cpus;
};

/* The trackers run at once, and wake `poller`; the others wait. Close them even on failure. */
int cpu_events_open(struct cpu_events *events, const struct programs *programs,
                    const struct capture_options *options, const struct sizes *sizes, int poller,
                    struct error *error);
void cpu_events_close(struct cpu_events *events);

/*
 * Replaces the triggers' events with running ones for another load, which it makes current while
 * both run, so that no event goes uncounted. The trackers go on.
 */
int cpu_events_go_over(struct cpu_events *events, const struct programs *programs,
                       struct kernel_maps *maps);

void cpu_events_run_samplers(const struct cpu_events *events, bool should_run);

void cpu_events_tune(struct cpu_events *events, const struct programs *programs,
                     struct kernel_maps *maps);

/* For triggers: an event that runs a program each time that it fires. */
int cpu_event_add_sampler(struct cpu_event *cpu, struct perf_event_attr attributes, int program);
/* For triggers: an event that BPF can write to, and nothing reads. Returns its descriptor. */
int cpu_event_add_output(struct cpu_event *cpu);
