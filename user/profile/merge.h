/*
 * Adding profiles up and setting them side by side, by pprof's rules: period types must agree, only
 * the sample types common to all are kept, and differing units become the finer one.
 */
#pragma once

#include "base/log.h"
#include "profile/profile.h"

/* `sum` starts fresh from profile_init. Durations add up. On failure it is unchanged. */
int profile_merge(struct profile *sum, const struct profile *addend, struct error *error);

/* Gives both the same sample types, in the same order and units. */
int profile_align(struct profile *profile, struct profile *base, struct error *error);

/* These take aligned profiles, and a fresh `result`. */

/* Twice the sample types: the profile's values, and then the base's. */
void profile_pair(struct profile *result, const struct profile *profile,
                  const struct profile *base);

/*
 * The base's samples are negated and labelled, as `pprof -diff_base -proto` writes them. Its time,
 * binary and comments are kept in comments.
 */
void profile_subtract(struct profile *result, const struct profile *profile,
                      const struct profile *base);

/* The reverse: moves such samples into the fresh `base`. False, with no change, if there are none.
 */
bool profile_take_base(struct profile *profile, struct profile *base);
