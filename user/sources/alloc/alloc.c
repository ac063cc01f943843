#include "sources/alloc/alloc.h"

const struct sample_type memory_sample_types[] = {
    [ALLOC_OBJECTS] = {"alloc_objects", "count"},
    [ALLOC_SPACE] = {"alloc_space", "bytes"},
    [INUSE_OBJECTS] = {"inuse_objects", "count"},
    [INUSE_SPACE] = {"inuse_space", "bytes"},
    {0},
};

const struct source alloc_source = {
    .name = "alloc",
    .sample_types = memory_sample_types,
    .default_sample_type = "alloc_space",
    .period_type = {"space", "bytes"},
    .period = MEMORY_PERIOD,
};
