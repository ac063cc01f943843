/*
 * The sum of any number of pieces, in bounded memory.
 *
 * A binary that many processes mapped counts once, at the first address seen, as in pprof. When the
 * sum outgrows its memory it gives up the samples' times, and then its rarest stacks (thin.h).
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
    sum_selector *wanted; /* NULL for all */
    const void *context;
};

struct sum {
    struct sum_options options;
    struct profile *profile;
    struct interner binaries;
    u64_vector binary_starts;
    bool was_thinned;
};

/* The profile is fresh, and stays without sample types until something is added. */
void sum_init(struct sum *sum, struct profile *profile, const struct sum_options *options);

/* Leaves the addend good only for freeing. Fails if its sample types are not the sum's. */
int sum_add(struct sum *sum, struct profile *addend, struct stretch covered, struct error *error);

/* Completes the profile, and frees the rest. */
void sum_finish(struct sum *sum);
