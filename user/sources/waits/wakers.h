/*
 * Who ended each sampled sleep. The waker's own sample comes first, as a rule, and is kept here
 * until the wait's does. All zeroes is an empty set.
 */
#pragma once

#include "sources/source.h"
#include "sources/waits/bounded_values.h"
#include "sources/waits/wake_path.h"

struct waker {
    char *name; /* for the label; "" if it cannot be told */
    enum wake_cause cause;
    pid_t pid;
    int64_t time;
    uint64_t recording; /* the serial of the one that has its stacks, or 0 */
    uint32_t kernel_stack;
    struct recorded_stack user_stack;
};

struct wakers {
    struct wake_path_reader paths;
    struct bounded_values names;
    struct table by_wait;
};

/* What a wait and its waker have in common. */
uint64_t wake_key(pid_t woken_tid, uint64_t time);

void wakers_deinit(struct wakers *wakers);
void wakers_add(struct wakers *wakers, const struct source_run *run,
                const struct raw_sample *sample, struct recorded_stack user_stack);
/* NULL if it has not come. */
const struct waker *wakers_find(const struct wakers *wakers, uint64_t key);
void wakers_remove(struct wakers *wakers, uint64_t key);
/* Those whose waits were lost. */
void wakers_remove_before(struct wakers *wakers, int64_t time);

/* Puts the waker's frames on top of those of a wait in process `pid`. */
void waker_join_stacks(const struct waker *waker, struct recording_writer *writer, pid_t pid,
                       struct recorded_sample *wait);
