/* Whole-file reads and writes. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

#include "base/vector.h"

/*
 * Opens a regular file for reading. A FIFO or a device is refused with -EINVAL without being
 * opened. The second takes, and closes, the result of an open with O_PATH.
 */
int file_open_regular(const char *path);
int file_reopen_regular(int opened);

/* As fstat, for which the C library uses a system call that also takes paths. Workers lack that. */
int file_status(int descriptor, struct stat *status);
/* Whether the file has been written to since it had this status. */
bool file_has_changed(int descriptor, const struct stat *earlier);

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
