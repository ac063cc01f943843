/* What `top` has gathered: every interval added up, and the last few kept apart. */
#pragma once

#include "profile/profile.h"

enum {
    TOP_RECENT_INTERVALS = 10,
    TOP_REMEMBERED_LOADS = 60,
};

struct top_history {
    struct profile gathered;
    struct profile recent; /* a sample's `time` is the number of its interval, from 1 */
    int64_t intervals;
    int64_t lengths[TOP_RECENT_INTERVALS];
    double
        loads[TOP_REMEMBERED_LOADS]; /* nanoseconds of samples a nanosecond; the newest is last */
};

void top_history_init(struct top_history *history);
void top_history_deinit(struct top_history *history);

/* All intervals must have the same sample types. False if `gathered` grew too large and began anew.
 */
bool top_history_add(struct top_history *history, const struct profile *interval);
