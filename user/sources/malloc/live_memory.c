#include "sources/malloc/live_memory.h"

#include <sys/param.h>

#include "sources/alloc/alloc.h"
#include "tables.h"

#define NO_SAMPLE UINT32_MAX

struct live_range {
    uint64_t start;
    uint64_t end;
    uint64_t time;
    uint32_t count;
    uint32_t sample;
};

typedef VECTOR(struct live_range) range_vector;

void live_memory_deinit(struct live_memory *live)
{
    table_for_each(entry, &live->blocks)
        free(entry->pointer);
    table_for_each(entry, &live->mappings) {
        vector_deinit((range_vector *)entry->pointer);
        free(entry->pointer);
    }
    table_deinit(&live->blocks);
    table_deinit(&live->mappings);
}

static uint64_t key_of(struct malloc_block block)
{
    return mix(mix(0, block.process), block.address);
}

/* The first that ends after the address. */
static size_t find_range(const range_vector *ranges, uint64_t address)
{
    return vector_count_up_to(ranges, end, address);
}

static void insert_range(range_vector *ranges, size_t index, struct live_range range)
{
    vector_push(ranges, range);
    memmove(ranges->items + index + 1, ranges->items + index,
            (ranges->count - 1 - index) * sizeof(range));
    ranges->items[index] = range;
}

/* Returns the place for a range that starts there. */
static size_t cut_out(range_vector *ranges, uint64_t start, uint64_t size)
{
    uint64_t end = start + roundup(size, (uint64_t)getpagesize());
    size_t first = find_range(ranges, start);
    if (end <= start)
        return first;
    if (first < ranges->count && ranges->items[first].start < start) {
        struct live_range head = ranges->items[first];
        head.end = ranges->items[first].start = start;
        insert_range(ranges, first++, head);
    }
    size_t past = find_range(ranges, end);
    if (past < ranges->count)
        ranges->items[past].start = MAX(ranges->items[past].start, end);
    vector_remove(ranges, first, past - first);
    return first;
}

void live_memory_add(struct live_memory *live, const struct malloc_details *allocation,
                     uint64_t time)
{
    struct malloc_block block = allocation->block;
    struct live_range range = {block.address, block.address + allocation->size, time,
                               allocation->count, NO_SAMPLE};
    if (allocation->is_mapping) {
        struct table_entry *entry = table_insert(&live->mappings, block.process);
        range_vector *ranges = entry->pointer = entry->pointer ?: must_calloc(1, sizeof(*ranges));
        insert_range(ranges, cut_out(ranges, range.start, allocation->size), range);
    } else {
        struct table_entry *entry = table_insert(&live->blocks, key_of(block));
        entry->pointer = entry->pointer ?: must_calloc(1, sizeof(range));
        *(struct live_range *)entry->pointer = range;
    }
}

void live_memory_set_sample(struct live_memory *live, const struct malloc_details *allocation,
                            uint64_t time, uint32_t sample)
{
    struct malloc_block block = allocation->block;
    struct live_range *range = table_get_pointer(&live->blocks, key_of(block));
    if (range && range->time == time)
        range->sample = sample;
    range_vector *ranges = table_get_pointer(&live->mappings, block.process);
    if (!ranges || !allocation->is_mapping)
        return;
    for (size_t i = find_range(ranges, block.address);
         i < ranges->count && ranges->items[i].start < block.address + allocation->size; i++)
        if (ranges->items[i].time == time)
            ranges->items[i].sample = sample;
}

void live_memory_release(struct live_memory *live, struct malloc_block start, uint64_t size)
{
    range_vector *ranges = table_get_pointer(&live->mappings, start.process);
    if (!size) {
        free(table_get_pointer(&live->blocks, key_of(start)));
        table_remove(&live->blocks, key_of(start));
    } else if (ranges) {
        cut_out(ranges, start.address, size);
    }
}

static void add_in_use(struct recording *recording, const struct live_range *range, bool is_object)
{
    if (range->sample == NO_SAMPLE)
        return;
    int64_t *values = recording_values(recording, range->sample);
    values[INUSE_OBJECTS] += is_object ? range->count : 0;
    values[INUSE_SPACE] += (int64_t)(range->count * (range->end - range->start));
}

void live_memory_settle(struct live_memory *live, struct recording *recording)
{
    table_for_each(entry, &live->blocks)
        add_in_use(recording, entry->pointer, true);
    /* The pieces of one mapping are one object. */
    CLEANUP(table_deinit) struct table counted = {0};
    table_for_each(entry, &live->mappings) {
        const range_vector *ranges = entry->pointer;
        vector_for_each(range, ranges)
            add_in_use(recording, range,
                       !table_insert(&counted, mix(entry->key, range->time))->value++);
    }
    live_memory_deinit(live);
}
