/*
 * The sampled allocations that have not been freed. A block of the heap is freed whole, by its
 * address, and a mapping can be unmapped in parts. All zeroes is an empty set.
 *
 * An allocation is known by the time of its sample, since its address may have been freed and used
 * again while that sample waited for its stack.
 */
#pragma once

#include "base/table.h"
#include "profile/recording.h"
#include "records.h"

struct live_memory {
    struct table blocks;   /* by a hash of the process and the address */
    struct table mappings; /* each process's, in order */
};

void live_memory_deinit(struct live_memory *live);

void live_memory_add(struct live_memory *live, const struct malloc_details *allocation,
                     uint64_t time);
/* `sample` is its ID in the recording. */
void live_memory_set_sample(struct live_memory *live, const struct malloc_details *allocation,
                            uint64_t time, uint32_t sample);
/* A block if `size` is 0, and otherwise a range of mapped addresses. */
void live_memory_release(struct live_memory *live, struct malloc_block start, uint64_t size);

/* Adds what is left to the recording's values in use, and empties the set. */
void live_memory_settle(struct live_memory *live, struct recording *recording);
