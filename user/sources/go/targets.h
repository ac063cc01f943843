/*
 * What Go's observers share: finding the Go processes among the targets as they come and go,
 * looking at each in turn without costing much, and putting their stacks in a recording.
 */
#pragma once

#include "observe/observed_process.h"
#include "observe/observer.h"
#include "observe/rest.h"
#include "runtimes/go/outside/stacks.h"

struct go_target {
    struct go_program process;
    struct observed_process who;
    struct observer_run *run;
    bool was_running;  /* at the start; if not, all that it has ever done counts */
    int64_t looked_at; /* the last time that a look worked, or 0 */
    int64_t due;
    struct rest rest;
    bool is_over;
    struct table mappings; /* a module's start, to the recording's index plus 1 */
    void *state;           /* `state_size` zeroes at first */
};

/* What one observer does with each target. A failure has a message, unless it is -ESRCH. */
struct go_mode {
    const char *instead; /* what to try on a process that is not Go; NULL to say nothing of any */
    size_t state_size;
    /* Without a rate, it looks just often enough to have something if the target exits. */
    int64_t (*interval)(const struct capture_options *options);
    unsigned rest; /* it waits this many times as long as its looks take */
    int (*begin)(struct go_target *target, struct error *error); /* may be NULL */
    int (*look)(struct go_target *target, struct error *error);
    void (*report)(struct go_target *target); /* what has been seen since the last time */
    void (*deinit)(void *state);
};

struct go_targets {
    const struct go_mode *mode;
    struct go_files files;
    VECTOR(struct go_target *) all;
    struct table passed_over; /* a PID, to a hash of the program that it had then */
    int64_t next_search;
    struct rest search_rest;
    bool has_searched;
    bool has_reported;
    struct error failure; /* the last */
};

/* The functions of an observer whose state is a struct go_targets. */
int go_targets_start(struct observer_run *run, const struct go_mode *mode, struct error *error);
int64_t go_targets_look(struct observer_run *run);
int go_targets_settle(struct observer_run *run, bool is_last, struct error *error);
void go_targets_deinit(void *state);

#define GO_OBSERVER(start_function, ...)                                                   \
    {                                                                                      \
        .state_size = sizeof(struct go_targets), .start = (start_function),                \
        .look = go_targets_look, .settle = go_targets_settle, .deinit = go_targets_deinit, \
        __VA_ARGS__                                                                        \
    }

/* Enough for a search for leaks in a few large heaps. */
#define GO_PATIENCE (120 * SECOND)
