/*
 * Gives each distinct run of bytes a small ID: 0, 1, 2, ... in order of first appearance.
 * All zeroes is an empty one. The copies never move, are 8-byte aligned and are followed by a NUL,
 * so they serve as strings, structs and arrays until the interner is freed.
 * A struct used as a key must have no padding.
 */
#pragma once

#include <stdbool.h>

#include "base/vector.h"

struct interned {
    const void *data;
    uint32_t size;
};

/* With the hash here, a probe touches only the entry that it is after. */
struct interner_slot {
    uint32_t number; /* ID + 1, or 0 when free */
    uint32_t hash;
};

struct interner {
    VECTOR(struct interned) entries;
    struct interner_slot *slots;
    size_t slot_count;
    VECTOR(char *) blocks;
    char *unused;
    size_t unused_size;
    size_t stored_bytes;
};

void interner_deinit(struct interner *interner);
/* The bytes are new if the ID equals what interner_count returned just before. */
uint32_t interner_add(struct interner *interner, const void *data, size_t size);
bool interner_find(const struct interner *interner, const void *data, size_t size, uint32_t *id);

static inline uint32_t interner_add_text(struct interner *interner, const char *text)
{
    return interner_add(interner, text, strlen(text));
}

static inline uint32_t interner_count(const struct interner *interner)
{
    return interner->entries.count;
}

static inline const void *interner_data(const struct interner *interner, uint32_t id)
{
    return interner->entries.items[id].data;
}

static inline size_t interner_size(const struct interner *interner, uint32_t id)
{
    return interner->entries.items[id].size;
}
