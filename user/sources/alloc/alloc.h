/* Profiles of memory have the columns of Go's heap profile, whatever the target's language. */
#pragma once

#include "sources/source.h"

enum memory_column {
    ALLOC_OBJECTS,
    ALLOC_SPACE,
    INUSE_OBJECTS,
    INUSE_SPACE,
    MEMORY_COLUMN_COUNT,
};

/* The mean number of bytes between two samples, unless a program has chosen otherwise. */
enum {
    MEMORY_PERIOD = 512 << 10
};

extern const struct sample_type memory_sample_types[];

/* The first members of a `struct source`. */
#define MEMORY_SOURCE(mode, default_type)                                                       \
    .name = (mode), .sample_types = memory_sample_types, .default_sample_type = (default_type), \
    .period_type = {"space", "bytes"}, .period = MEMORY_PERIOD
