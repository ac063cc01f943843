/* Writing Protocol Buffers: each call appends to a message in memory. */
#pragma once

#include "base/cursor.h"
#include "base/vector.h"

enum wire_type {
    WIRE_VARINT = 0,
    WIRE_FIXED64 = 1,
    WIRE_BYTES = 2,
    WIRE_FIXED32 = 5,
};

/* With no field of its own: an element of a packed one. */
void protobuf_varint(byte_vector *message, uint64_t value);

/* Leaves out 0, which is what readers assume. */
void protobuf_number(byte_vector *message, unsigned field, uint64_t value);
void protobuf_fixed64(byte_vector *message, unsigned field, uint64_t value);
void protobuf_bytes(byte_vector *message, unsigned field, struct span bytes);
/* Bytes that are not UTF-8 become U+FFFD, since readers refuse a whole message for one. */
void protobuf_text(byte_vector *message, unsigned field, const char *text);

/* Opens a nested message or a packed field. Returns where its contents start, for protobuf_end. */
size_t protobuf_begin(byte_vector *message, unsigned field);
void protobuf_end(byte_vector *message, size_t start);
