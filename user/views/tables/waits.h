/* How long threads wait. */
#pragma once

#include "views/frames.h"

enum {
    WAIT_BUCKETS = 63 /* bucket N has the waits from 2^N ns to twice that */
};

struct wait_histogram {
    struct weight weights[WAIT_BUCKETS];
    int64_t waits[WAIT_BUCKETS];
    bool has_waits;
    int first; /* past `last` when it is empty */
    int last;
    int64_t tallest;
};

struct wait_histogram waits_by_length(const struct view *view);
