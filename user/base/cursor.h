/*
 * Bounds-checked reading of untrusted little-endian bytes. A read past the end returns zero and
 * latches `failed`, so a parser reads straight down and checks once.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Borrowed bytes. `data` is NULL for "none". */
struct span {
    const uint8_t *data;
    size_t size;
};

struct cursor {
    struct span bytes;
    size_t position;
    bool failed;
};

/* Empty, with NULL data, unless the whole range lies inside. */
static inline struct span span_slice(struct span span, uint64_t offset, uint64_t size)
{
    if (!span.data || offset > span.size || size > span.size - offset)
        return (struct span){0};
    return (struct span){span.data + offset, size};
}

static inline struct span span_from(struct span span, uint64_t offset)
{
    return span_slice(span, offset, span.size - offset);
}

static inline struct cursor cursor_at(struct span bytes, uint64_t position)
{
    bool outside = position > bytes.size;
    return (struct cursor){bytes, outside ? bytes.size : position, outside};
}

static inline size_t cursor_remaining(const struct cursor *cursor)
{
    return cursor->bytes.size - cursor->position;
}

static inline void cursor_fail(struct cursor *cursor)
{
    cursor->failed = true;
    cursor->position = cursor->bytes.size;
}

static inline struct span cursor_bytes(struct cursor *cursor, uint64_t size)
{
    if (size > cursor_remaining(cursor)) {
        cursor_fail(cursor);
        return (struct span){0};
    }
    cursor->position += size;
    return span_slice(cursor->bytes, cursor->position - size, size);
}

/* Gives zeroes unless all the bytes are there. Returns whether every read so far has worked. */
static inline bool cursor_copy(struct cursor *cursor, void *copy, size_t size)
{
    struct span bytes = cursor_bytes(cursor, size);
    if (bytes.data)
        memcpy(copy, bytes.data, size);
    else
        memset(copy, 0, size);
    return !cursor->failed;
}

static inline uint64_t cursor_fixed(struct cursor *cursor, size_t size)
{
    uint64_t value = 0;
    struct span bytes = cursor_bytes(cursor, size);
    if (bytes.data && size <= sizeof(value))
        memcpy(&value, bytes.data, size);
    return value;
}

/* An unsigned number of 1 to 8 bytes. */
static inline uint64_t cursor_unsigned(struct cursor *cursor, size_t size)
{
    uint64_t value;
    if (size >= sizeof(value) || cursor_remaining(cursor) < sizeof(value))
        return cursor_fixed(cursor, size);
    /* One load, where a copy of unknown length would be a call. */
    memcpy(&value, cursor->bytes.data + cursor->position, sizeof(value));
    cursor->position += size;
    return value & ((1ULL << 8 * size) - 1);
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
    return cursor_fixed(cursor, 1);
}

static inline uint16_t cursor_u16(struct cursor *cursor)
{
    return cursor_fixed(cursor, 2);
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
    return cursor_fixed(cursor, 4);
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
    return cursor_fixed(cursor, 8);
}

static inline uint64_t cursor_leb(struct cursor *cursor, bool is_signed)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = cursor_u8(cursor);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte & 0x80)
            continue;
        if (is_signed && (byte & 0x40) && shift + 7 < 64)
            value |= ~0ULL << (shift + 7);
        return cursor->failed ? 0 : value;
    }
    cursor_fail(cursor);
    return 0;
}

/* Also protobuf's and Go's varint. */
static inline __attribute__((always_inline)) uint64_t cursor_uleb(struct cursor *cursor)
{
    /* Most are short. */
    if (cursor_remaining(cursor) >= 1 && cursor->bytes.data[cursor->position] < 0x80)
        return cursor->bytes.data[cursor->position++];
    if (cursor_remaining(cursor) >= 2 && cursor->bytes.data[cursor->position + 1] < 0x80) {
        const uint8_t *bytes = cursor->bytes.data + cursor->position;
        cursor->position += 2;
        return (bytes[0] & 0x7f) | bytes[1] << 7;
    }
    return cursor_leb(cursor, false);
}

static inline int64_t cursor_sleb(struct cursor *cursor)
{
    return (int64_t)cursor_leb(cursor, true);
}

/* A NUL-terminated string inside the bytes, or "" on failure. */
static inline const char *cursor_string(struct cursor *cursor)
{
    struct span rest = span_from(cursor->bytes, cursor->position);
    const uint8_t *end = rest.size ? memchr(rest.data, '\0', rest.size) : NULL;
    if (!end) {
        cursor_fail(cursor);
        return "";
    }
    cursor->position += end - rest.data + 1;
    return (const char *)rest.data;
}
