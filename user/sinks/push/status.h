/*
 * How pushing is going, for /metrics. It lies in memory that the processes of `serve` share, and
 * the sampler acts on nothing in it.
 */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

/* Why an interval, or some of it, will never reach the store. */
enum push_loss {
    PUSH_REFUSED,
    PUSH_TOO_OLD,
    PUSH_BACKLOG_FULL,
    PUSH_NOT_IN_HISTORY,
    PUSH_LOSS_COUNT,
};

struct push_status {
    _Atomic uint64_t intervals;
    _Atomic uint64_t dropped[PUSH_LOSS_COUNT];
    _Atomic uint64_t waiting;
    _Atomic uint64_t failures;
    _Atomic uint64_t bytes;
    _Atomic uint64_t series;
    _Atomic uint64_t folded_series;
    _Atomic int64_t pushed_until; /* Unix nanoseconds */
    _Atomic int64_t cpu_time;
    _Atomic uint64_t resident_bytes;
};
