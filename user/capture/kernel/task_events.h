/* Forks, execs and mappings, gathered from every CPU's tracker and put in order of time. */
#pragma once

#include "capture/kernel/cpu_events.h"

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

/* All zeroes is an empty one. */
struct task_events {
    VECTOR(struct task_event) queue; /* owns the paths */
    int64_t clock_offset;
    uint64_t lost;
    uint64_t throttles;
};

void task_events_deinit(struct task_events *events);

/* Handles every event from before the call. */
void task_events_drain(struct task_events *events, struct cpu_events *cpus,
                       task_event_handler *handle, void *context);
