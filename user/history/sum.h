/*
 * The sum of any number of pieces, in bounded memory.
 *
 * A binary that many processes mapped counts once, at the first address seen, as in pprof. When the
 * sum outgrows its memory it gives up the samples' times, and then its rarest stacks (thin.h).
 * A summary, and a sum of summaries, is resampled instead (resample.h).
 */
#pragma once

#include "base/log.h"
#include "history/piece.h"

/* Whether to count the samples that have these labels. */
typedef bool sum_selector(const void *context, const struct profile *profile, uint32_t labels);

struct sum_options {
    size_t memory_limit;
    bool keeps_time;
    bool fits_stores;     /* within Pyroscope's default limits on depth, samples, series, size */
    bool fits_burst;      /* and within what its rate limit ever lets through at once */
    sum_selector *wanted; /* NULL for all */
    const void *context;
    /* Unless it is 0, the sum is resampled to so many stacks, and must not keep time. */
    size_t most_stacks;
    size_t most_groups;
    int64_t planned_time; /* about what all the addends will cover */
};

struct sum {
    struct sum_options options;
    struct profile *profile;
    struct interner binaries;
    u64_vector binary_starts;
    bool was_thinned;
    enum exactness exactness;
};

/* The profile is fresh, and stays without sample types until something is added. */
void sum_init(struct sum *sum, struct profile *profile, const struct sum_options *options);

/* Leaves the addend good only for freeing. Fails if its sample types are not the sum's. */
int sum_add(struct sum *sum, struct profile *addend, struct stretch covered, struct error *error);
/* A summary has no times, so the sum gives up its own. */
int sum_add_summary(struct sum *sum, struct profile *summary, struct stretch covered,
                    enum exactness exactness, struct error *error);

/* Counts the addend's samples that the sum wants, and marks them unless `is_chosen` is NULL. */
size_t sum_choose(const struct sum *sum, const struct profile *addend, bool *is_chosen);

/* Completes the profile, and frees the rest. */
void sum_finish(struct sum *sum);
