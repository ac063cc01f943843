/*
 * What sort of code a frame is. pprof has no field for it, so it is derived from the mapping and
 * the function, and a stored profile gives the same answer as a live one.
 *
 * A language runtime's frames are in a mapping that is named for their kind, "[python]", or for
 * their kind and tier, "[java:compiled]". A new language needs a value here, a row in frame_kind.c
 * and one in views/page/data/kinds.js.
 */
#pragma once

#include "profile/profile.h"

enum frame_kind {
    FRAME_NATIVE,
    FRAME_KERNEL,
    FRAME_GO,
    FRAME_JIT,
    FRAME_PYTHON,
    FRAME_RUBY,
    FRAME_PHP,
    FRAME_PERL,
    FRAME_JAVA,
    FRAME_JAVASCRIPT,
    FRAME_INLINED,
    FRAME_NOTE, /* not code: "[incomplete: ...]", or a name that --group-by added */
    FRAME_KIND_COUNT,
};

/* `line` indexes the location's lines, and is 0 for a location that has none. */
enum frame_kind frame_kind(const struct profile *profile, const struct profile_location *location,
                           uint32_t line);

/* FRAME_NATIVE if the mapping is not a runtime's. */
enum frame_kind frame_kind_of_runtime(const char *mapping_file);

/* One lower-case word, such as "native" or "python". */
const char *frame_kind_name(enum frame_kind kind);

/* As 0xRRGGBB, light enough for black text. */
uint32_t frame_kind_colour(enum frame_kind kind);

struct frame_tier {
    char text[32]; /* letters, digits, '-' and '_', so no output needs to escape it */
};

/* How a runtime ran the code in a mapping of this name: "interpreted", "compiled", or "". */
struct frame_tier frame_tier(const char *mapping_file);
