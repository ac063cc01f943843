/*
 * Remembers the interpreted functions that have been read, within a limit, and makes frames of
 * them. All zeroes is an empty one.
 */
#pragma once

#include "capture/interpreters/interleave.h"
#include "capture/stacks/recording_writer.h"
#include "runtimes/interpreter/interpreter.h"

struct function_cache {
    struct table current; /* by process and identity */
    struct table previous;
    size_t bytes;
    struct named_position *positions;
};

/* Where a frame was seen. */
struct function_source {
    const struct interpreter *interpreter;
    struct chain *chain;
    uint64_t process; /* its serial */
    bool may_read;
    size_t bytes_kept; /* is added to */
};

void function_cache_deinit(struct function_cache *cache);

/* False if the function cannot be read. `id` is NO_FRAME for one that is hidden. */
bool function_cache_frame(struct function_cache *cache, struct function_source *source,
                          const struct chain_frame *frame, struct recording_writer *writer,
                          uint32_t *id);
