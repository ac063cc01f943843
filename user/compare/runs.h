/* The profiles of two sides of a comparison, a run each. */
#pragma once

#include "base/log.h"
#include "profile/profile.h"

enum side {
    BEFORE,
    AFTER,
    SIDE_COUNT,
};

struct run {
    enum side side;
    char *path;
    struct profile profile;
    double weight; /* what its values are multiplied by */
};

struct runs {
    VECTOR(struct run) items; /* those before come first */
    size_t counts[SIDE_COUNT];
    size_t column; /* that is compared */
    bool is_normalized;
};

void runs_deinit(struct runs *runs);

/* Takes over the profile, and leaves zeroes. */
void runs_add(struct runs *runs, enum side side, const char *path, struct profile *profile);

/* Gives all the same sample types, and chooses the column. Each side must have a run. */
int runs_align(struct runs *runs, struct error *error);

/* Weighs each run so that its total is the mean of those before. */
void runs_normalize(struct runs *runs);

/* The mean of a side's weighted runs, into a fresh profile. */
void runs_mean(const struct runs *runs, enum side side, struct profile *mean);
