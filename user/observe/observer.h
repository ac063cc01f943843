/*
 * An observer reads running processes from outside, where a trigger would wait for the kernel to
 * fire. It never stops a target and never writes to one.
 *
 *  - All calls but `start` come from a thread of its own, so it may take its time and wait for
 * workers.
 *  - Whatever it reads is untrusted, and can change while it is being read.
 *  - It fills recordings, which are named like any others.
 */
#pragma once

#include "capture/options.h"
#include "capture/stacks/recording_writer.h"
#include "capture/stats.h"

/* What an observer works with while it runs. */
struct observer_run {
    const struct capture_options *options;
    struct recording_writer writer;
    struct capture_stats stats; /* it counts `samples` and `by_end` */
    void *state;                /* `state_size` zeroes at first */
};

struct observer {
    size_t state_size;
    int64_t patience; /* how long `settle` may take before the observer is given up */
    bool is_punctual; /* when it looks matters, so it runs at the draining thread's priority */
    /* Finds its targets, and notes how they stand at the start. */
    int (*start)(struct observer_run *run, struct error *error);
    /* Returns when it should be called again, on CLOCK_MONOTONIC. */
    int64_t (*look)(struct observer_run *run);
    /* Completes the recording. Only the last call can fail, if the whole run has found nothing. */
    int (*settle)(struct observer_run *run, bool is_last, struct error *error);
    void (*deinit)(void *state);
};
