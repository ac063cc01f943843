/*
 * A tiny x86-64 Go program as an ELF file in memory, laid out as a given release would lay it out.
 * Addresses equal file offsets. Every function is GO_IMAGE_FUNCTION_SIZE bytes, the last 16 of them
 * padding.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum go_image_function {
    GO_IMAGE_STACKCHECK,
    GO_IMAGE_MALG,
    GO_IMAGE_DEFERRETURN,
    GO_IMAGE_SYSTEMSTACK, /* switches in its bytes 0 to 3, calls in 4 to 7, and returns in 8 to 11
                           */
    GO_IMAGE_GOEXIT,
    GO_IMAGE_OUTER, /* a frame of 24 from byte 4 on; main.middle in 16 to 31, main.inner in 24 to 31
                     */
    GO_IMAGE_WITH_LABELS,
    GO_IMAGE_FUNCTION_COUNT,
};

enum {
    GO_IMAGE_TEXT = 0x400,
    GO_IMAGE_FUNCTION_SIZE = 64,
    GO_IMAGE_TABLE = 0x600,
    GO_IMAGE_SIZE = 0x2800,
    GO_IMAGE_CURG = 200,
    GO_IMAGE_LABELS = 416,
};

struct go_image_options {
    unsigned release;
    bool has_no_sections;
    bool has_only_relocations; /* pointers are zero in the file, as lld leaves them */
    bool has_moved_m;          /* g.m is not where every release so far has had it */
    bool has_strange_labels;
    bool is_plugin; /* code reaches types through pointers */
};

struct go_image {
    uint8_t bytes[GO_IMAGE_SIZE];
};

void go_image_build(struct go_image_options options, struct go_image *image);

enum {
    GO_IMAGE_SLOW_BYTES = 4000000
};

/*
 * The program of Go 1.20 with a table of over `size` bytes, at least GO_IMAGE_SLOW_BYTES. With
 * `is_slow`, main.outer's frame sizes and lines each begin with that many bytes of empty steps.
 */
struct binary *go_image_open_padded(unsigned size, bool is_slow);

static inline uint64_t go_image_address(enum go_image_function function, unsigned offset)
{
    return GO_IMAGE_TEXT + function * GO_IMAGE_FUNCTION_SIZE + offset;
}
