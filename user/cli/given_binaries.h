/* --binary: files that the user points to, for a profile whose own paths lead nowhere. */
#pragma once

#include "cli/options.h"
#include "symbols/fill_names.h"

/* It has no title, so it continues the group before it. */
struct option_group given_binaries_option_group(text_vector *binaries);

/*
 * As profile_fill_names, with each binary in place of the mapped file that it stands for. Warns of
 * one that named nothing.
 */
void given_binaries_fill_names(const text_vector *binaries, struct profile *profile,
                               struct naming_options options, struct profile *named,
                               filled_files *files);

/* The same, in place. */
void given_binaries_name(const text_vector *binaries, struct profile *profile);
