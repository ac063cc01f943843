/*
 * Finds the ranges that cover an address. Ranges may nest, overlap and repeat, as symbols, debug
 * entries and generated code all do. All zeroes is an empty index.
 */
#pragma once

#include <stdbool.h>

#include "base/vector.h"

enum {
    RANGE_INDEX_MAX_COUNT = 1 << 22
};

struct indexed_range {
    uint64_t start;
    uint32_t size;
    uint32_t reach; /* how far past `start` this range or any before it goes */
    uint64_t value;
};

struct range_index {
    VECTOR(struct indexed_range) ranges;
    size_t sorted_count;
};

void range_index_deinit(struct range_index *index);

/* Ignores a range that is empty or 4 GiB long. Returns false once the index is full. */
bool range_index_add(struct range_index *index, uint64_t start, uint64_t end, uint64_t value);

/* Puts `ranges` in order, and tells how many of them start at or before the address. */
size_t range_index_count_up_to(struct range_index *index, uint64_t address);

/* The covering range that starts last and, among those, has the least value. Or NULL. */
const struct indexed_range *range_index_find(struct range_index *index, uint64_t address);
/* The next covering range in that order. */
const struct indexed_range *range_index_next(const struct range_index *index, uint64_t address,
                                             const struct indexed_range *previous);

static inline size_t range_index_memory(const struct range_index *index)
{
    return index->ranges.count * sizeof(struct indexed_range);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): `range` is a name being declared */
#define range_index_for_each(range, index, address)                                   \
    for (const struct indexed_range *range = range_index_find(index, address); range; \
         range = range_index_next(index, address, range))
/* NOLINTEND(bugprone-macro-parentheses) */
