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

static struct interner_slot *probe(const struct interner *interner, const void *data, size_t size,
                                   uint32_t hash)
{
    size_t mask = interner->slot_count - 1;
    for (size_t index = hash & mask;; index = (index + 1) & mask) {
        struct interner_slot *slot = &interner->slots[index];
        if (!slot->number)
            return slot;
        const struct interned *entry = &interner->entries.items[slot->number - 1];
        if (slot->hash == hash && entry->size == size &&
            (!size || memcmp(entry->data, data, size) == 0))
            return slot;
    }
}

static void grow(struct interner *interner)
{
    AUTO_FREE struct interner_slot *old = interner->slots;
    size_t old_count = interner->slot_count;
    interner->slot_count = old_count ? old_count * 2 : 16;
    interner->slots = must_calloc(interner->slot_count, sizeof(*interner->slots));
    size_t mask = interner->slot_count - 1;
    for (size_t i = 0; i < old_count; i++) {
        size_t index = old[i].hash & mask;
        while (old[i].number && interner->slots[index].number)
            index = (index + 1) & mask;
        if (old[i].number)
            interner->slots[index] = old[i];
    }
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
    if (interner->entries.count * 3 >= interner->slot_count * 2)
        grow(interner);
    uint32_t hash = hash_bytes(data, size);
    struct interner_slot *slot = probe(interner, data, size, hash);
    if (!slot->number) {
        vector_push(&interner->entries, {store(interner, data, size), size});
        *slot = (struct interner_slot){interner->entries.count, hash};
    }
    return slot->number - 1;
}

bool interner_find(const struct interner *interner, const void *data, size_t size, uint32_t *id)
{
    uint32_t number =
        interner->slot_count ? probe(interner, data, size, hash_bytes(data, size))->number : 0;
    if (number)
        *id = number - 1;
    return number;
}
