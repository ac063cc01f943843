#include "sources/alloc/alloc.h"

#include "sources/malloc/malloc.h"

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
    .default_sample_type = "inuse_space",
    .period_type = {"space", "bytes"},
    .period = MEMORY_PERIOD,
    .triggers = {&malloc_trigger},
    .is_thinned = true,
    .needs_whole_window = true,
    .advice_if_empty = "The targets allocated nothing.",
    .state_size = sizeof(struct live_memory),
    .weigh = malloc_weigh,
    .counts = malloc_counts,
    .take_record = malloc_take_record,
    .settle = malloc_settle,
    .deinit = malloc_deinit,
};
