#include "profile/sample_times.h"

#include "profile/formats/protobuf.h"

/* The sign goes in the lowest bit, so that a small difference is short either way. */
static void put_change(byte_vector *bytes, int64_t *last, int64_t value)
{
    uint64_t change = (uint64_t)value - (uint64_t)TAKE(*last, value);
    protobuf_varint(bytes, change << 1 ^ -(change >> 63));
}

static void take_change(struct cursor *cursor, int64_t *value)
{
    uint64_t folded = cursor_uleb(cursor);
    *value = (int64_t)((uint64_t)*value + (folded >> 1 ^ -(folded & 1)));
}

void sample_times_add(struct sample_times *times, uint32_t sample, int64_t time,
                      const int64_t *values, size_t value_count)
{
    if (times->count == MOST_SAMPLE_TIMES || value_count > MOST_TIMED_VALUES) {
        times->left_out++;
        return;
    }
    times->count++;
    times->value_count = value_count;
    protobuf_varint(&times->bytes, sample);
    put_change(&times->bytes, &times->last.time, time);
    for (size_t column = 0; column < value_count; column++)
        put_change(&times->bytes, &times->last.values[column], values[column]);
}

struct sample_times_reader sample_times_read(const struct sample_times *times)
{
    return (struct sample_times_reader){
        .cursor = cursor_at((struct span){times->bytes.items, times->bytes.count}, 0),
        .value_count = times->value_count};
}

bool sample_times_next(struct sample_times_reader *reader)
{
    if (!cursor_remaining(&reader->cursor))
        return false;
    reader->entry.sample = cursor_uleb(&reader->cursor);
    take_change(&reader->cursor, &reader->entry.time);
    for (size_t column = 0; column < reader->value_count; column++)
        take_change(&reader->cursor, &reader->entry.values[column]);
    return true;
}
