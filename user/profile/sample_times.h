/*
 * When each sample was taken, in about eight bytes apiece.
 *
 * A sample with a time of its own takes ten times that, and a long recording has millions. So a
 * recording or a profile can hold its samples summed over time, with this list beside them. Each
 * entry is a part of one of those sums. All zeroes is an empty list.
 */
#pragma once

#include "base/cursor.h"
#include "base/vector.h"

enum {
    /* A file with more could not be read back. Later samples count, but have no time. */
    MOST_SAMPLE_TIMES = 5000000,
    MOST_TIMED_VALUES = 8,
};

struct sample_time {
    uint32_t sample; /* the ID of the sum */
    int64_t time;
    int64_t values[MOST_TIMED_VALUES];
};

struct sample_times {
    byte_vector bytes; /* each entry as its difference from the one before */
    size_t value_count;
    size_t count;
    size_t left_out; /* past the limit */
    struct sample_time last;
};

void sample_times_add(struct sample_times *times, uint32_t sample, int64_t time,
                      const int64_t *values, size_t value_count);

struct sample_times_reader {
    struct cursor cursor;
    size_t value_count;
    struct sample_time entry;
};

struct sample_times_reader sample_times_read(const struct sample_times *times);
/* Moves `entry` on. Fails at the end. */
bool sample_times_next(struct sample_times_reader *reader);
