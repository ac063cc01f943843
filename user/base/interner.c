#include "base/interner.h"

#include <sys/param.h>

#include "base/hash.h"

enum {
    SMALLEST_BLOCK = 1024,
    LARGEST_BLOCK = 256 * 1024,
};

void interner_deinit(struct interner *interner)
{
    vector_for_each(block, &interner->blocks)
        free(*block);
    vector_deinit(&interner->blocks);
    vector_deinit(&interner->entries);
    free(interner->slots);
    *interner = (struct interner){0};
}

static uint32_t *probe(const struct interner *interner, const struct interned *wanted)
{
    size_t mask = interner->slot_count - 1;
    for (size_t slot = wanted->hash & mask;; slot = (slot + 1) & mask) {
        if (!interner->slots[slot])
            return &interner->slots[slot];
        const struct interned *entry = &interner->entries.items[interner->slots[slot] - 1];
        if (entry->hash == wanted->hash && entry->size == wanted->size &&
            (!entry->size || memcmp(entry->data, wanted->data, entry->size) == 0))
            return &interner->slots[slot];
    }
}

static void grow(struct interner *interner)
{
    free(interner->slots);
    interner->slot_count = interner->slot_count ? interner->slot_count * 2 : 16;
    interner->slots = must_calloc(interner->slot_count, sizeof(*interner->slots));
    for (size_t id = 0; id < interner->entries.count; id++)
        *probe(interner, &interner->entries.items[id]) = id + 1;
}

static const void *store(struct interner *interner, const void *data, size_t size)
{
    size_t padded = (size + 8) & ~(size_t)7;
    if (padded > interner->unused_size) {
        size_t block_size = MIN(interner->stored_bytes + SMALLEST_BLOCK, LARGEST_BLOCK);
        interner->unused_size = MAX(padded, block_size);
        interner->unused = must_realloc(NULL, interner->unused_size, 1);
        vector_push(&interner->blocks, interner->unused);
    }
    char *copy = interner->unused;
    if (size)
        memcpy(copy, data, size);
    copy[size] = '\0';
    interner->unused += padded;
    interner->unused_size -= padded;
    interner->stored_bytes += padded;
    return copy;
}

uint32_t interner_add(struct interner *interner, const void *data, size_t size)
{
    if (interner->entries.count * 2 >= interner->slot_count)
        grow(interner);
    struct interned entry = {data, size, hash_bytes(data, size)};
    uint32_t *slot = probe(interner, &entry);
    if (!*slot) {
        entry.data = store(interner, data, size);
        vector_push(&interner->entries, entry);
        *slot = interner->entries.count;
    }
    return *slot - 1;
}

bool interner_find(const struct interner *interner, const void *data, size_t size, uint32_t *id)
{
    if (!interner->slot_count)
        return false;
    uint32_t found = *probe(interner, &(struct interned){data, size, hash_bytes(data, size)});
    if (found)
        *id = found - 1;
    return found;
}
