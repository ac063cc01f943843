/* Each online CPU's perf events: the clock that runs the sampler, one that tracks tasks, and one
 * with which the sampler can interrupt the CPU. */
#pragma once

#include <linux/perf_event.h>

#include "capture/kernel/sampler.h"

struct cpu_event {
    int clock; /* -1 on a CPU that is not a target */
    int tracker;
    int interrupter; /* -1 unless waits are timed */
    void *interrupter_pages;
    struct perf_event_mmap_page *page; /* the tracker's ring follows it */
    size_t mapped_size;
    int64_t last_time; /* up to which no record was lost */
};

struct cpu_events {
    VECTOR(struct cpu_event) cpus;
};

/* The trackers run at once, and wake `poller`; the clocks wait. Close them even on failure. */
int cpu_events_open(struct cpu_events *events, const struct sampler *sampler,
                    const struct capture_options *options, int poller, struct error *error);
void cpu_events_close(struct cpu_events *events);
void cpu_events_run_clocks(const struct cpu_events *events, bool should_run);
