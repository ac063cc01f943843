/*
 * The sink that sends profiles to Pyroscope, Parca or an OpenTelemetry collector. All that it does
 * in this process is to hand each piece to the pusher (pusher.h), which never makes it wait.
 */
#pragma once

#include "sinks/push/pusher.h"
#include "sinks/sink.h"

/* All zeroes is one that was never started, which may be finished all the same. */
struct push_sink {
    struct sink sink;
    struct link link;
    pid_t pid;
    struct push_status *status;
    int64_t interval;
    int64_t interval_number; /* since 1970, of the one under way */
    bool has_lost_pusher;    /* which ends a session of `serve` */
    bool is_congested;
};

/*
 * Starts the pusher, before any thread, and returns once it has read its files and given up its
 * privileges. Returns 0, or the exit status after printing the cause. `schedule` is NULL except for
 * `serve`, where another sink ends a piece with each interval.
 */
int push_sink_start(struct push_sink *push, const struct push_options *options,
                    const struct pusher_schedule *schedule);

/* For a profile that no session feeds. */
void push_sink_send(struct push_sink *push, const struct profile *profile);

/* Waits for the pusher, or for a signal that the session has blocked. Returns 0 or EXIT_FAILED. */
int push_sink_finish(struct push_sink *push);
