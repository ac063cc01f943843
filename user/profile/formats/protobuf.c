#include "profile/formats/protobuf.h"

#include <unistr.h>

enum {
    LONGEST_VARINT = 10
};

static size_t encode_varint(uint8_t *bytes, uint64_t value)
{
    size_t size = 0;
    for (; value >= 0x80; value >>= 7)
        bytes[size++] = value | 0x80;
    bytes[size++] = value;
    return size;
}

void protobuf_varint(byte_vector *message, uint64_t value)
{
    vector_reserve(message, message->count + LONGEST_VARINT);
    message->count += encode_varint(message->items + message->count, value);
}

void protobuf_number(byte_vector *message, unsigned field, uint64_t value)
{
    if (!value)
        return;
    protobuf_varint(message, field << 3 | WIRE_VARINT);
    protobuf_varint(message, value);
}

void protobuf_fixed64(byte_vector *message, unsigned field, uint64_t value)
{
    protobuf_varint(message, field << 3 | WIRE_FIXED64);
    vector_append(message, &value, sizeof(value));
}

size_t protobuf_begin(byte_vector *message, unsigned field)
{
    protobuf_varint(message, field << 3 | WIRE_BYTES);
    protobuf_varint(message, 0);
    return message->count;
}

void protobuf_end(byte_vector *message, size_t start)
{
    size_t size = message->count - start;
    uint8_t length[LONGEST_VARINT];
    size_t extra = encode_varint(length, size) - 1;
    if (extra) {
        vector_resize(message, message->count + extra);
        memmove(message->items + start + extra, message->items + start, size);
    }
    memcpy(message->items + start - 1, length, extra + 1);
}

void protobuf_bytes(byte_vector *message, unsigned field, struct span bytes)
{
    protobuf_varint(message, field << 3 | WIRE_BYTES);
    protobuf_varint(message, bytes.size);
    vector_append(message, bytes.data, bytes.size);
}

void protobuf_text(byte_vector *message, unsigned field, const char *text)
{
    static const char replacement[] = "\uFFFD";
    size_t start = protobuf_begin(message, field);
    const uint8_t *next = (const uint8_t *)text;
    for (const uint8_t *end = next + strlen(text); next < end;) {
        const uint8_t *invalid = u8_check(next, end - next);
        vector_append(message, next, (invalid ?: end) - next);
        if (invalid)
            vector_append(message, replacement, strlen(replacement));
        next = invalid ? invalid + 1 : end;
    }
    protobuf_end(message, start);
}
