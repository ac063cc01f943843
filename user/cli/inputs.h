/* Reads the profiles and histories that a command line names, as one filtered profile. */
#pragma once

#include "cli/selection.h"

struct input_options {
    struct selection selection;
    bool keeps_time;      /* of a history's samples, which costs memory */
    bool is_exact;        /* a history's summaries are no substitute for its intervals */
    text_vector binaries; /* see given_binaries.h */
};

/*
 * Sums `paths` into `profile`, which is fresh. With `stored_base`, a saved difference is split
 * before it is filtered, and 1 is returned.
 */
int inputs_load(const struct input_options *options, const text_vector *paths,
                struct profile *profile, struct profile *stored_base, struct error *error);

/* Whether the path is a directory that `serve` keeps its history in. */
bool inputs_holds_history(const char *path);
