/* Keeps some of a profile's samples. All zeroes is a filter that keeps every one. */
#pragma once

#include "base/log.h"
#include "profile/profile.h"

struct profile_filter {
    text_vector focus; /* patterns (see pattern.h): a stack must have a function that matches one */
    text_vector ignore; /* and none that matches one of these */
    /* "KEY=VALUE" or "KEY!=VALUE". For each key, one of the first kind must hold, and all of the
     * second. */
    text_vector labels;
    /*
     * Unix nanoseconds, or 0 for no bound. A wait that crosses a bound is cut there. Samples
     * without a time are kept.
     */
    int64_t from;
    int64_t to;
    bool hide_idle; /* see idle.h */
    bool drop_kernel_frames;
    bool drop_time; /* saves memory where no output needs it */
};

void profile_filter_deinit(struct profile_filter *filter);

/* The key of one of a filter's `labels`. The caller frees it. */
char *profile_filter_key(const char *condition);

/* `result` is fresh. Fails only for a bad pattern. */
int profile_filter(struct profile *result, const struct profile *source,
                   const struct profile_filter *filter, struct error *error);

/* From the profile's start, or its first sample, to its end. Both are 0 if it has no time. */
void profile_time_span(const struct profile *profile, int64_t *start, int64_t *end);
