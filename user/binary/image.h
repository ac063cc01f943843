/*
 * The bytes of a file, in memory. A small file is copied. A large one is mapped, and should it
 * shrink, the missing pages read as zeroes instead of killing the profiler with SIGBUS.
 * A NUL always follows the last byte, so no string in it runs off the end.
 */
#pragma once

#include "base/cursor.h"

enum {
    IMAGE_LARGEST_COPY = 64 * 1024
};

struct image {
    struct span bytes;
    size_t mapped_size; /* 0 when the bytes are on the heap */
};

int image_load(int descriptor, size_t size, struct image *image);
int image_copy(struct span bytes, struct image *image);
void image_deinit(struct image *image);

/* Gives back the resident pages of a mapped file. They come in again when touched. */
void image_trim(const struct image *image);
