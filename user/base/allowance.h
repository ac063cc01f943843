/* An amount of work that is earned back with time, so that one file cannot keep a thread busy. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/param.h>

#include "base/clock.h"

/* All zeroes is a full allowance. Work is taken from `left`, which may go into debt. */
struct allowance {
    int64_t left;
    int64_t renewed_at; /* in milliseconds */
};

static inline bool allowance_remains(struct allowance *allowance, int64_t most_at_once,
                                     int64_t per_millisecond)
{
    if (allowance->left > 0)
        return true;
    int64_t now = clock_read(CLOCK_MONOTONIC_COARSE) / MILLISECOND;
    int64_t earned =
        allowance->renewed_at ? (now - allowance->renewed_at) * per_millisecond : most_at_once;
    allowance->left += MIN(earned, most_at_once);
    allowance->renewed_at = now;
    return allowance->left > 0;
}
