/*
 * What sort of code a frame is. pprof has no field for it, so it is derived from the mapping and
 * the function, and a stored profile gives the same answer as a live one.
 */
#pragma once

#include "profile/profile.h"

enum frame_kind {
    FRAME_NATIVE,
    FRAME_KERNEL,
    FRAME_GO,
    FRAME_JIT,
    FRAME_INLINED,
    FRAME_NOTE, /* not code: "[incomplete: ...]", or a name that --group-by added */
    FRAME_KIND_COUNT,
};

/* `line` indexes the location's lines, and is 0 for a location that has none. */
enum frame_kind frame_kind(const struct profile *profile, const struct profile_location *location,
                           uint32_t line);

/* "native", "kernel", "go", "jit", "inlined" or "note". */
const char *frame_kind_name(enum frame_kind kind);
