/* Forks, execs and mappings, gathered from every CPU's tracker and put in order of time. */
#pragma once

#include <linux/perf_event.h>

#include "capture/input_tap.h"
#include "process/mappings.h"

enum task_event_kind {
    EVENT_FORK,
    EVENT_EXEC,
    EVENT_MAPPING,
    EVENT_KERNEL_SYMBOL, /* the mapping is its range and name */
    EVENT_LOSS,          /* of some events between `time` and `until` */
};

struct task_event {
    enum task_event_kind kind;
    int64_t time;
    int64_t until;
    pid_t pid;
    pid_t parent;
    struct mapping_report mapping;
};

typedef void task_event_handler(const struct task_event *event, void *context);

struct task_ring {
    struct perf_event_mmap_page *page;
    int64_t complete_until; /* no event from before then was lost */
};

/* All zeroes is an empty one. */
struct task_events {
    VECTOR(struct task_ring) rings;
    struct input_tap *tap;
    VECTOR(struct task_event) queue; /* owns the paths */
    int64_t clock_offset;
    uint64_t lost;
    uint64_t throttles;
};

void task_events_deinit(struct task_events *events);

/* Borrows the ring, which has just been opened. */
void task_events_add_ring(struct task_events *events, struct perf_event_mmap_page *page);

/* Handles every event from before the call. */
void task_events_drain(struct task_events *events, task_event_handler *handle, void *context);
