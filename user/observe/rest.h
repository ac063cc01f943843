/*
 * The pauses that keep an observer to its share of a CPU. What a look owes is spread over the next
 * ones, since a single costly look would otherwise blind it to all that is brief.
 */
#pragma once

#include <stdint.h>
#include <sys/param.h>

#include "base/clock.h"

#define MOST_REST_OWED (2 * SECOND)

enum {
    LOOKS_SHARING_REST = 32
};

/* All zeroes owes nothing. */
struct rest {
    int64_t owed;
};

/* Adds what the last look owes, and returns the pause before the next: `least` or more. */
static inline int64_t rest_take(struct rest *rest, int64_t added, int64_t least)
{
    int64_t owed = rest->owed + added;
    int64_t share = MAX(owed / LOOKS_SHARING_REST, owed - MOST_REST_OWED);
    int64_t pause = MAX(share, least);
    rest->owed = MAX(owed - pause, 0);
    return pause;
}
