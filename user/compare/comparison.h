/*
 * How the total and each function changed between two sets of runs, and what of that is noise.
 * docs/comparing.md has the method and its error rates.
 */
#pragma once

#include "compare/runs.h"
#include "views/frames.h"
#include "views/view.h"

/* Means for one run, in the unit of the runs' column. */
struct change {
    double before;
    double after;
    double noise; /* the largest difference that says nothing */
};

struct function_change {
    uint32_t function; /* of the comparison's frames */
    uint32_t depth;    /* how near to the root it comes */
    struct change own;
    struct change total;
    /* As much of the change in `total` as is more than cost moving under another name. */
    double effect;
    double blame; /* how well it explains what changed; 0 if it changed only within noise */
};

typedef VECTOR(struct function_change) function_change_vector;

enum comparison_order {
    ORDER_BY_CAUSE,
    ORDER_BY_OWN, /* the largest change first, whichever its sign */
    ORDER_BY_TOTAL,
};

struct comparison {
    const struct runs *runs;
    struct profile all; /* the stacks of every run */
    struct frames frames;
    struct change total;
    function_change_vector functions; /* the likeliest cause first, and noise last */
};

/* Borrows the runs. Of `choices`, only how frames are shown counts. It must not be moved. */
void comparison_init(struct comparison *comparison, const struct runs *runs, struct view choices);
void comparison_deinit(struct comparison *comparison);

/* A copy of the functions, which the caller frees. */
function_change_vector comparison_rows(const struct comparison *comparison,
                                       enum comparison_order order);

static inline double change_size(struct change change)
{
    return change.after - change.before;
}

static inline bool change_is_noise(struct change change)
{
    return __builtin_fabs(change_size(change)) <= change.noise;
}

/* By how much it rose beyond doubt, or 0. */
double change_rise(struct change change);
double function_rise(const struct function_change *function);

/* Whether a rise is more than `limit`, which is a fraction of the total before. */
bool comparison_exceeds(const struct comparison *comparison, double rise, double limit);
/* The likeliest cause among the functions that rose by more than the limit, or NULL. */
const struct function_change *comparison_find_regression(const struct comparison *comparison,
                                                         double limit);
/* Whether the total or a function did. */
bool comparison_has_regression(const struct comparison *comparison, double limit);
