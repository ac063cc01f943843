#include "base/range_index.h"

#include <sys/param.h>

enum {
    /* Keeps a look-up short where a hostile file lets millions of ranges overlap. */
    MOST_RANGES_PASSED = 16384,
    LEAST_DEALT = 1024,
};

void range_index_deinit(struct range_index *index)
{
    vector_deinit(&index->ranges);
    index->sorted_count = 0;
}

bool range_index_add(struct range_index *index, uint64_t start, uint64_t end, uint64_t value)
{
    if (index->ranges.count >= RANGE_INDEX_MAX_COUNT)
        return false;
    if (start < end && end - start <= UINT32_MAX)
        vector_push(&index->ranges, {.start = start, .size = end - start, .value = value});
    return true;
}

static bool comes_after(const struct indexed_range *left, const struct indexed_range *right)
{
    return left->start != right->start ? left->start > right->start : left->value < right->value;
}

/* Merges two sorted runs that lie side by side. `spare` has room for the second. */
static void merge(struct indexed_range *ranges, size_t first_count, size_t second_count,
                  struct indexed_range *spare)
{
    size_t early = 0;
    while (first_count && early < second_count &&
           comes_after(&ranges[first_count - 1], &ranges[first_count + early]))
        early++;
    /* The rest of the second run is in its place already. */
    second_count = early;
    if (!second_count)
        return;
    memcpy(spare, ranges + first_count, second_count * sizeof(*spare));
    while (second_count) {
        struct indexed_range *last = &ranges[first_count + second_count - 1];
        if (first_count && comes_after(&ranges[first_count - 1], &spare[second_count - 1]))
            *last = ranges[--first_count];
        else
            *last = spare[--second_count];
    }
}

/* By the top bits of their starts, which leaves a table that was in hash order nearly sorted. */
static void deal(struct indexed_range *ranges, size_t count, struct indexed_range *spare)
{
    uint64_t least = UINT64_MAX;
    uint64_t most = 0;
    for (size_t i = 0; i < count; i++) {
        least = MIN(least, ranges[i].start);
        most = MAX(most, ranges[i].start);
    }
    unsigned shift = 0;
    while ((most - least) >> shift >= count)
        shift++;
    AUTO_FREE uint32_t *places = must_calloc(count + 1, sizeof(*places));
    for (size_t i = 0; i < count; i++)
        places[((ranges[i].start - least) >> shift) + 1]++;
    for (size_t i = 1; i < count; i++)
        places[i] += places[i - 1];
    for (size_t i = 0; i < count; i++)
        spare[places[(ranges[i].start - least) >> shift]++] = ranges[i];
    memcpy(ranges, spare, count * sizeof(*ranges));
}

/* Not qsort: most tables arrive nearly in order, and a growing one is in order but for its end. */
static void sort(struct range_index *index)
{
    struct indexed_range *added = index->ranges.items + index->sorted_count;
    size_t count = index->ranges.count - index->sorted_count;
    AUTO_FREE struct indexed_range *spare = must_realloc(NULL, count, sizeof(*spare));
    if (count >= LEAST_DEALT)
        deal(added, count, spare);
    for (size_t width = 1; width < count; width *= 2)
        for (size_t first = 0; first + width < count; first += 2 * width)
            merge(added + first, width, MIN(width, count - first - width), spare);
    merge(index->ranges.items, index->sorted_count, count, spare);
    index->sorted_count = index->ranges.count;

    uint64_t furthest = 0;
    vector_for_each(range, &index->ranges) {
        furthest = MAX(furthest, range->start + range->size);
        range->reach = furthest - range->start;
    }
}

size_t range_index_count_up_to(struct range_index *index, uint64_t address)
{
    if (index->sorted_count < index->ranges.count)
        sort(index);
    return vector_count_up_to(&index->ranges, start, address);
}

const struct indexed_range *range_index_find(struct range_index *index, uint64_t address)
{
    size_t count = range_index_count_up_to(index, address);
    return count ? range_index_next(index, address, index->ranges.items + count) : NULL;
}

const struct indexed_range *range_index_next(const struct range_index *index, uint64_t address,
                                             const struct indexed_range *previous)
{
    const struct indexed_range *range = previous;
    while (range > index->ranges.items && previous - range < MOST_RANGES_PASSED) {
        range--;
        if (address - range->start >= range->reach)
            break;
        if (address - range->start < range->size)
            return range;
    }
    return NULL;
}
