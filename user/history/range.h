/*
 * Adds up a range of history. A short range is read from its intervals, and a long one from the
 * fewest summaries that fit inside it, with intervals at its ends.
 */
#pragma once

#include "history/history.h"

struct range_request {
    struct stretch time; /* a bound of 0 is open */
    struct sum_options sum;
    /* What the filter needs of a summary. With EXACT_STACKS, only lost intervals call for one. */
    enum exactness exactness;
    const char *sample_type; /* NULL for the newest in the range */
};

/* Where the profile differs from what was asked for. Each is also a comment in it. */
struct range_shortfall {
    int64_t uncovered; /* between the start of history and its end */
    size_t unusable_files;
    bool is_widened; /* to a summary whose intervals have been deleted */
};

/*
 * `profile` is fresh. Its duration is the time that history covers in the range. A damaged piece is
 * left out, with a warning. Fails with -ENODATA if nothing covers the range.
 */
int range_load(const struct history *history, const struct range_request *request,
               struct profile *profile, struct range_shortfall *shortfall, struct error *error);
