/*
 * Names a stored profile, whoever wrote it. Files are found by their mappings' build IDs. A
 * location changes only if it gains by it: one that has line numbers is left alone.
 */
#pragma once

#include "profile/profile.h"
#include "symbols/naming_options.h"

/* What became of the locations in one file. Strings are IDs in the profile that was read. */
struct filled_file {
    uint32_t path;
    uint32_t build_id;
    bool was_found;
    size_t location_count;
    size_t gained_count;
    size_t unnamed_count; /* that are left */
};

typedef VECTOR(struct filled_file) filled_files;

/* `named` is fresh from profile_init. Of `profile`, only the strings are of use afterwards. */
void profile_fill_names(struct profile *profile, const struct naming_options *options,
                        struct profile *named, filled_files *files);
