#include "base/table.h"

#include "base/hash.h"
#include "base/memory.h"

void table_deinit(struct table *table)
{
    free(table->entries);
    free(table->occupied);
    *table = (struct table){0};
}

/* Salted by size, so that copying one table into another in order does not cluster. */
static size_t home_slot(const struct table *table, uint64_t key)
{
    return hash_combine(table->capacity, key) & (table->capacity - 1);
}

/* The slot that holds the key, or the free one where it belongs. */
static size_t probe(const struct table *table, uint64_t key)
{
    size_t slot = home_slot(table, key);
    while (table->occupied[slot] && table->entries[slot].key != key)
        slot = (slot + 1) & (table->capacity - 1);
    return slot;
}

static void grow(struct table *table, size_t capacity)
{
    struct table old = *table;
    table->capacity = capacity;
    table->entries = must_calloc(table->capacity, sizeof(*table->entries));
    table->occupied = must_calloc(table->capacity, sizeof(*table->occupied));
    table_for_each(entry, &old) {
        size_t slot = probe(table, entry->key);
        table->entries[slot] = *entry;
        table->occupied[slot] = true;
    }
    table_deinit(&old);
}

void table_reset(struct table *table, size_t least_capacity)
{
    table->count = 0;
    if (table->capacity)
        memset(table->occupied, 0, table->capacity * sizeof(*table->occupied));
    if (table->capacity < least_capacity)
        grow(table, least_capacity);
}

struct table_entry *table_find(const struct table *table, uint64_t key)
{
    if (!table->count)
        return NULL;
    size_t slot = probe(table, key);
    return table->occupied[slot] ? &table->entries[slot] : NULL;
}

struct table_entry *table_insert(struct table *table, uint64_t key)
{
    if (table->count * 4 >= table->capacity * 3)
        grow(table, table->capacity ? table->capacity * 2 : 8);
    size_t slot = probe(table, key);
    if (!table->occupied[slot]) {
        table->occupied[slot] = true;
        table->entries[slot] = (struct table_entry){.key = key};
        table->count++;
    }
    return &table->entries[slot];
}

bool table_remove(struct table *table, uint64_t key)
{
    const struct table_entry *entry = table_find(table, key);
    if (!entry)
        return false;
    /* Later entries move back into the hole, so that no probe ends early. */
    size_t mask = table->capacity - 1;
    size_t hole = entry - table->entries;
    for (size_t slot = (hole + 1) & mask; table->occupied[slot]; slot = (slot + 1) & mask) {
        size_t home = home_slot(table, table->entries[slot].key);
        if (((slot - home) & mask) >= ((slot - hole) & mask)) {
            table->entries[hole] = table->entries[slot];
            hole = slot;
        }
    }
    table->occupied[hole] = false;
    table->count--;
    return true;
}

struct table_entry *table_next(const struct table *table, const struct table_entry *previous)
{
    for (size_t slot = previous ? previous - table->entries + 1 : 0; slot < table->capacity; slot++)
        if (table->occupied[slot])
            return &table->entries[slot];
    return NULL;
}
