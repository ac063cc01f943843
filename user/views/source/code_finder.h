/*
 * Finds a profile's binary on this machine, to show its code. A profile can name any path, so the
 * file must have the build ID that the profile gives. If it gives none, the file must lie in a
 * directory that the user allowed, or the profile must have been recorded by this very run.
 */
#pragma once

#include "base/log.h"
#include "profile/profile.h"
#include "symbols/code/machine_code.h"

struct code_finder {
    const struct profile *profile;
    const text_vector *directories; /* resolved, and ending in a slash */
    bool recorded_here;
    struct symbolizer *symbolizer; /* for its worker; made when first needed */
    struct interner paths;
    VECTOR(struct target_file *) files; /* for each of `paths`; NULL if it cannot be used */
};

/* The locations are in one binary, and there is at least one. `code` is all zeroes. */
int code_finder_read(struct code_finder *finder, const u32_vector *locations,
                     enum code_detail detail, struct machine_code *code, struct error *error);
void code_finder_deinit(struct code_finder *finder);
