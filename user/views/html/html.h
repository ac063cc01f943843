/*
 * The profile as one HTML file that works offline: the scripts of user/views/page, the pprof file
 * that they read and that the page can save, and the source lines near its samples.
 */
#pragma once

#include "views/source/source.h"

struct html_options {
    const char *title;       /* NULL: as in the other views */
    struct sources *sources; /* for the profile, not its base; NULL: no source text */
};

/* With a base, the page compares the two, in the sample types that both have. */
int html_write(const struct profile *profile, const struct profile *base,
               const struct html_options *options, FILE *stream);
