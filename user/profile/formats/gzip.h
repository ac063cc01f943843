/* gzip: written as a stream, and read whole within a limit. */
#pragma once

#define ZLIB_CONST
#include <zlib.h>

#include "base/cursor.h"
#include "base/log.h"
#include "base/vector.h"

/* The level of compression that is worth its CPU time, for about so many bytes of a profile. */
int gzip_level_for(size_t size);

struct gzip_writer {
    z_stream deflater;
    FILE *stream;
};

int gzip_writer_init(struct gzip_writer *writer, FILE *stream, int level);
void gzip_writer_deinit(struct gzip_writer *writer);
/* Write errors are left in the stream. */
void gzip_write(struct gzip_writer *writer, struct span bytes, bool is_last);

/* All at once, appended to `packed`. */
void gzip_compress(struct span bytes, byte_vector *packed);

bool gzip_detect(struct span bytes);
/* Fails with -EFBIG past `limit`. `contents` keeps what was decompressed before a failure. */
int gzip_read(struct span bytes, size_t limit, byte_vector *contents, struct error *error);
