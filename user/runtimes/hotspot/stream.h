/* The JVM's streams of packed numbers: line tables, scopes and fields. */
#pragma once

#include "runtimes/hotspot/jvm.h"

/* A read that fails gives 0 and latches `failed`. */
struct jvm_stream {
    const struct jvm *jvm;
    uint64_t address;
    bool failed;
};

static inline uint8_t jvm_stream_byte(struct jvm_stream *stream)
{
    uint8_t byte = 0;
    stream->failed = stream->failed || !target_memory_read(stream->jvm->memory, stream->address++,
                                                           &byte, sizeof(byte));
    return byte;
}

/* Each of up to five bytes is worth 64 of the last. From JDK 20 on, none of them is 0. */
static inline uint32_t jvm_stream_unsigned(struct jvm_stream *stream)
{
    uint32_t excluded = stream->jvm->release >= 20;
    uint32_t sum = 0;
    for (unsigned i = 0; i < 5; i++) {
        uint32_t byte = jvm_stream_byte(stream);
        stream->failed |= byte < excluded;
        sum += (byte - excluded) << 6 * i;
        if (byte < 192)
            break;
    }
    return stream->failed ? 0 : sum;
}

/* In two's complement. */
static inline uint32_t jvm_stream_signed(struct jvm_stream *stream)
{
    uint32_t folded = jvm_stream_unsigned(stream);
    return folded >> 1 ^ -(folded & 1);
}
