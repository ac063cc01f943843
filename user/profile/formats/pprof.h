/* pprof's profile.proto, in and out. */
#pragma once

#include <stdio.h>

#include "base/cursor.h"
#include "base/log.h"
#include "profile/profile.h"

/* The most that is read, after decompression. */
#define PROFILE_SIZE_LIMIT ((size_t)1 << 30)

/* Real profiles stay well under 200 to 1, and a bomb is near gzip's best, 1,000 to 1. */
static inline size_t profile_inflation_limit(size_t compressed_size)
{
    size_t limit = ((size_t)64 << 20) + compressed_size * 200;
    return limit < PROFILE_SIZE_LIMIT ? limit : PROFILE_SIZE_LIMIT;
}

/*
 * Profiles of the same sample types that are written one after another read as one, if each goes on
 * counting where the last one ended. The last one's duration counts. All zeroes is before the
 * first.
 */
struct pprof_parts {
    uint32_t strings;
    uint32_t mappings;
    uint32_t locations;
    uint32_t functions;
};

struct pprof_write_options {
    /* Keep each sample's time as a label. Otherwise samples that differ only in time are merged. */
    bool timestamps;
    bool gzip;
    /* Order the samples by their stacks, from the root, so that neighbours share the most. */
    bool sorted;
    struct pprof_parts *parts; /* or NULL; it is moved on */
};

/* IDs are 1..n in table order, and every string is valid UTF-8, as profile stores require. */
int pprof_write(const struct profile *profile, const struct pprof_write_options *options,
                FILE *stream);
/* The same, appended to `bytes`. */
int pprof_encode(const struct profile *profile, const struct pprof_write_options *options,
                 byte_vector *bytes);

/*
 * Reads untrusted bytes, gzipped or not, into a profile fresh from profile_init. The caller frees
 * the profile whatever the result.
 */
int pprof_read(struct span bytes, struct profile *profile, struct error *error);
