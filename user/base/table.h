/*
 * A hash table from 64-bit keys to numbers or pointers. All zeroes is an empty one.
 * For a key of another shape, intern its bytes and use the ID.
 * An entry pointer is valid until the next insertion or removal.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct table_entry {
    uint64_t key;
    union {
        uint64_t value;
        void *pointer;
    };
};

struct table {
    struct table_entry *entries;
    bool *occupied;
    size_t count;
    size_t capacity;
};

void table_deinit(struct table *table);
/* Empties it, but keeps its room. `least_capacity` is a power of two. */
void table_reset(struct table *table, size_t least_capacity);
struct table_entry *table_find(const struct table *table, uint64_t key);
/* Finds the entry, or adds it with a zero value. */
struct table_entry *table_insert(struct table *table, uint64_t key);
bool table_remove(struct table *table, uint64_t key);
struct table_entry *table_next(const struct table *table, const struct table_entry *previous);

static inline void *table_get_pointer(const struct table *table, uint64_t key)
{
    const struct table_entry *entry = table_find(table, key);
    return entry ? entry->pointer : NULL;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): `entry` is a name being declared */
#define table_for_each(entry, table)                                 \
    for (struct table_entry *entry = table_next(table, NULL); entry; \
         entry = table_next(table, entry))
/* NOLINTEND(bugprone-macro-parentheses) */
