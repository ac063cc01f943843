/*
 * A file that is written whole or not at all: the bytes go to a temporary file, which takes the
 * name only once they are all on disk. Under sudo every step has the invoking user's rights, so no
 * link or race can steer it into a file that this user could not write.
 *
 * "-" is standard output. Devices, FIFOs and /dev/fd/N are written in place. A link is followed.
 */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "base/log.h"

/* Returns 0 or a negative errno. It need not check the stream for errors. */
typedef int output_writer(FILE *stream, const void *context);

/* Whether a write would be allowed now, and find room. Creates and changes nothing. */
int output_file_check(const char *path, struct error *error);

/* The writer runs with the invoking user's rights too. From here on SIGPIPE is ignored. */
int output_file_write(const char *path, output_writer *writer, const void *context,
                      struct error *error);

bool output_file_is_stdout(const char *path);
bool output_file_is_ordinary(const char *path);
bool output_file_is_terminal(const char *path);
