/*
 * Makes a profile smaller by letting some of its rare samples stand for the others.
 *
 * Samples are grouped by the labels that requests filter on, and sorted by their stacks from the
 * root. Each run of rare neighbours gives all its values to one of them, picked by weight. So every
 * group's totals stay exact, every stack that is left is whole and was really seen, a frequent
 * stack keeps its own values, and any function's time is estimated without bias.
 */
#pragma once

#include "profile/profile.h"

/* Which totals are still exact; each includes those after it. Files store these numbers. */
enum exactness {
    EXACT_STACKS,
    EXACT_BY_PID,
    EXACT_BY_THREAD,  /* by its name */
    EXACT_BY_PROCESS, /* by its name, service, cgroup and container, and the kind of wait */
    EXACT_TOTAL,
};

/* Whether totals by this label are exact. */
bool exactness_keeps(enum exactness exactness, const char *key);

/*
 * Works on the samples that `is_chosen` marks, and leaves at most `most_stacks` of them marked, and
 * one more for each group. Labels are given up until there are at most `most_groups`. The values of
 * the unmarked samples no longer mean anything.
 */
enum exactness resample(struct profile *profile, bool *is_chosen, size_t most_stacks,
                        size_t most_groups);
