/* A growable array of any type. All zeroes is an empty one. Growth moves the items. */
#pragma once

#include <stdint.h>
#include <string.h>

#include "base/memory.h"

#define VECTOR(type)                                          \
    struct {                                                  \
        type *items; /* NOLINT(bugprone-macro-parentheses) */ \
        size_t count;                                         \
        size_t capacity;                                      \
    }

/* Every vector starts with its items, so one clean-up serves all. */
#define AUTO_VECTOR AUTO_FREE

__attribute__((returns_nonnull)) void *vector_grow(void *items, size_t *capacity, size_t needed,
                                                   size_t item_size);

#define vector_reserve(vector, needed)                                                   \
    ((vector)->items = (vector)->items && (needed) <= (vector)->capacity                 \
                           ? (vector)->items                                             \
                           : vector_grow((vector)->items, &(vector)->capacity, (needed), \
                                         sizeof(*(vector)->items)))

#define vector_push(vector, ...)                                \
    do {                                                        \
        __typeof__(*(vector)->items) pushed_item = __VA_ARGS__; \
        vector_reserve(vector, (vector)->count + 1);            \
        (vector)->items[(vector)->count++] = pushed_item;       \
    } while (0)

/* `source` must not point into the vector. */
#define vector_append(vector, source, length)                     \
    do {                                                          \
        size_t appended_count = (length);                         \
        vector_reserve(vector, (vector)->count + appended_count); \
        if (appended_count)                                       \
            memcpy((vector)->items + (vector)->count, (source),   \
                   appended_count * sizeof(*(vector)->items));    \
        (vector)->count += appended_count;                        \
    } while (0)

/* New items are zeroes. */
#define vector_resize(vector, length)                                             \
    do {                                                                          \
        size_t resized_count = (length);                                          \
        vector_reserve(vector, resized_count);                                    \
        if (resized_count > (vector)->count)                                      \
            memset((vector)->items + (vector)->count, 0,                          \
                   (resized_count - (vector)->count) * sizeof(*(vector)->items)); \
        (vector)->count = resized_count;                                          \
    } while (0)

/* Keeps the order of the rest. */
#define vector_remove(vector, index, length)                                                    \
    do {                                                                                        \
        size_t removed_at = (index);                                                            \
        size_t removed_count = (length);                                                        \
        (vector)->count -= removed_count;                                                       \
        if (removed_count)                                                                      \
            memmove((vector)->items + removed_at, (vector)->items + removed_at + removed_count, \
                    ((vector)->count - removed_at) * sizeof(*(vector)->items));                 \
    } while (0)

#define vector_sort(vector, compare)                                                    \
    do {                                                                                \
        if ((vector)->count > 1)                                                        \
            qsort((vector)->items, (vector)->count, sizeof(*(vector)->items), compare); \
    } while (0)

/* Gives back the room that it does not use. */
#define vector_trim(vector)                                                              \
    do {                                                                                 \
        (vector)->capacity = (vector)->count ?: 1;                                       \
        (vector)->items =                                                                \
            must_realloc((vector)->items, (vector)->capacity, sizeof(*(vector)->items)); \
    } while (0)

#define vector_deinit(vector)                   \
    do {                                        \
        free((vector)->items);                  \
        memset((vector), 0, sizeof(*(vector))); \
    } while (0)

/* NOLINTBEGIN(bugprone-macro-parentheses): `item` is a name being declared */
#define vector_for_each(item, vector)                          \
    for (__typeof__(*(vector)->items) *item = (vector)->items; \
         item && item < (vector)->items + (vector)->count; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

/*
 * A binary search for the first `index` from `low` up to `high` at which `is_before` is false, or
 * else `high`. That expression must be true up to some index, and false from there on.
 */
#define SEARCH_FIRST_NOT(index, low, high, is_before)                         \
    ({                                                                        \
        size_t search_low = (low);                                            \
        for (size_t search_high = (high); search_low < search_high;) {        \
            const size_t index = search_low + (search_high - search_low) / 2; \
            if (is_before)                                                    \
                search_low = (index) + 1;                                     \
            else                                                              \
                search_high = (index);                                        \
        }                                                                     \
        search_low;                                                           \
    })

/* For a vector sorted by `field`: how many of its items have a field of at most `key`. */
#define vector_count_up_to(vector, field, key)          \
    SEARCH_FIRST_NOT(search_middle, 0, (vector)->count, \
                     (vector)->items[search_middle].field <= (key))

/* The result that qsort wants, without overflow. */
#define COMPARE(left, right) (((left) > (right)) - ((left) < (right)))

typedef VECTOR(uint8_t) byte_vector;
typedef VECTOR(uint32_t) u32_vector;
typedef VECTOR(uint64_t) u64_vector;
typedef VECTOR(const char *) text_vector;
