/*
 * The file is machine words: a header (0, 3, 0, the period in microseconds, 0), records (count,
 * depth, addresses), a last record (0, 1, 0), and then the memory map as text. Google's Java agent
 * has 1 for the third word, and its list of places for the map.
 */
#include <errno.h>

#include "base/clock.h"
#include "profile/formats/address_map.h"
#include "profile/formats/legacy.h"

struct words {
    struct cursor cursor;
    size_t size;
    bool is_big_endian;
    bool is_java;
};

static uint64_t next_word(struct words *words)
{
    uint64_t word = cursor_unsigned(&words->cursor, words->size);
    return words->is_big_endian ? __builtin_bswap64(word) >> (64 - 8 * words->size) : word;
}

/* Returns the period, or 0 if there is no such header. */
static uint64_t read_header(struct span bytes, struct words *words)
{
    for (unsigned layout = 0; layout < 4; layout++) {
        *words =
            (struct words){cursor_at(bytes, 0), layout & 1 ? 4 : 8, .is_big_endian = layout & 2};
        uint64_t header[5];
        for (size_t i = 0; i < ARRAY_COUNT(header); i++)
            header[i] = next_word(words);
        words->is_java = header[2];
        if (!words->cursor.failed && !header[0] && header[1] == 3 && header[2] <= 1 && !header[4])
            return header[3];
    }
    return 0;
}

/* Leaves the cursor at the memory map. */
static int skip_records(struct words *words, struct error *error)
{
    for (;;) {
        uint64_t count = next_word(words);
        uint64_t depth = next_word(words);
        if (depth > MOST_FRAMES)
            return error_set(error, -E2BIG, "a stack has more than %d frames", MOST_FRAMES);
        cursor_bytes(&words->cursor, depth * words->size);
        if (words->cursor.failed)
            return error_set(error, -EBADMSG,
                             "the gperftools CPU profile is cut short; it is finished only when "
                             "the program exits normally or calls ProfilerStop");
        if (!count && depth == 1)
            return 0;
    }
}

static int read_records(struct words words, struct address_map *map, struct error *error)
{
    struct profile *profile = map->profile;
    for (;;) {
        uint64_t count = next_word(&words);
        uint64_t depth = next_word(&words);
        if (!count && depth == 1)
            return 0;
        int64_t values[2] = {(int64_t)count};
        if (__builtin_mul_overflow(count, profile->period, &values[1]))
            return error_set(error, -ERANGE, "the gperftools CPU profile has an impossible count");
        uint64_t leaf = 0;
        for (uint64_t i = 0; i < depth; i++) {
            uint64_t address = next_word(&words);
            /* Some unwinders give the interrupted address again as their first. */
            if (i == 0 || words.is_java)
                address_map_push(map, leaf = address, NULL);
            else if (i > 1 || address != leaf)
                address_map_push(map, address - 1, NULL);
        }
        struct profile_sample sample = {.stack = address_map_finish_stack(map),
                                        .labels = profile_add_labels(profile, NULL, 0)};
        profile_add_sample(profile, sample, values);
    }
}

int legacy_cpu_read(struct span bytes, struct profile *profile, struct error *error)
{
    struct words words;
    uint64_t period = read_header(bytes, &words);
    if (!period || period > INT64_MAX / MICROSECOND)
        return -ENOEXEC;
    struct words end = words;
    int result = skip_records(&end, error);
    if (result < 0)
        return result;
    profile_add_sample_type(profile, "samples", "count");
    profile_add_sample_type(profile, "cpu", "nanoseconds");
    profile->period_type = profile->sample_types.items[1];
    profile->period = (int64_t)period * MICROSECOND;
    CLEANUP(address_map_deinit) struct address_map map;
    (words.is_java ? address_map_init_java
                   : address_map_init)(&map, profile, span_from(bytes, end.cursor.position));
    return read_records(words, &map, error);
}
