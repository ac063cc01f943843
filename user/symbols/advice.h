/* Counts the samples that lack names by who is responsible, and says what would mend the worst. */
#pragma once

#include "profile/recording.h"
#include "symbols/locations.h"
#include "symbols/naming_options.h"

#define NOBODY_TO_BLAME UINT32_MAX

/* All zeroes is an empty one. */
struct advice {
    int64_t sample_count;
    struct interner complaints;
    VECTOR(int64_t) counts; /* by complaint */
    text_vector lines;
};

void advice_deinit(struct advice *advice);

/*
 * Which frame of a user stack, if any, makes it hard to read. A few unnamed frames far from the
 * leaf do not, nor does the C library's start-up code. `is_named` runs along the stack.
 */
uint32_t frame_to_blame(const uint32_t *frames, const bool *is_named, size_t count);

/* `sample` is one that `mapping` was blamed for; it hints at which runtime generated code. */
void advice_blame_mapping(struct advice *advice, const struct recording *recording,
                          uint32_t mapping, const struct recorded_sample *sample, int64_t count,
                          bool has_debuginfod);
void advice_blame_hidden_kernel(struct advice *advice, int64_t count);

/* Valid until the next call. */
const text_vector *advice_lines(struct advice *advice);
