/* Whole-file reads and writes. */
#pragma once

#include "base/vector.h"

/*
 * Replaces `contents` with everything up to the end, followed by a NUL that `count` leaves out.
 * Fails with -EFBIG past `limit` bytes.
 */
int file_read_all(int descriptor, size_t limit, byte_vector *contents);
int file_read_path(const char *path, size_t limit, byte_vector *contents);

/* For the one-line files of /proc and /sys. The final newline is dropped. */
int file_read_line(const char *path, char *line, size_t size);
int file_read_number(const char *path, long *number);

int file_write_all(int descriptor, const void *data, size_t size);

/* A stream that appends to the vector, and cannot fail. Close it before reading that. */
FILE *file_open_vector(byte_vector *bytes);
