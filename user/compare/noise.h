/* How far the means of two sets of runs may lie apart when nothing has changed. */
#pragma once

#include <stddef.h>

/* One quantity over several runs. All zeroes is an empty one. */
struct spread {
    size_t count;
    double mean;
    double squares; /* the sum of the squared distances from the mean */
};

void spread_add(struct spread *spread, double value);

/* Multiples of a standard error that a difference exceeds upwards only by a given chance. */
struct noise_limits {
    double of_runs;     /* for an error that is estimated from the runs */
    double of_sampling; /* for one that is known */
};

struct noise_limits noise_limits(double chance, size_t run_count);

/* With fewer, runs say too little about how they vary. */
enum {
    NOISE_FEWEST_RUNS = 4
};

/*
 * Student's test, with the variance pooled as that of identical builds would be. A few runs may
 * agree by luck, so the result is never below what `sampling_variance`, that of one run, explains.
 */
double noise_between(const struct spread *before, const struct spread *after,
                     double sampling_variance, struct noise_limits limits);
