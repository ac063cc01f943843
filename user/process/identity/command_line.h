/* A process's arguments, each followed by a NUL. The last lacks its NUL if they were cut short. */
#pragma once

#include <sys/types.h>

#include "base/cursor.h"
#include "base/vector.h"

/*
 * As they are now, which may be a title that the process wrote over them. Unlike /proc/PID/cmdline,
 * this never waits for a page that the process has put on a file. False if there are none to read.
 */
bool command_line_read(pid_t pid, byte_vector *arguments);

/* With spaces between them, as ps shows them. The caller frees it. */
char *command_line_text(struct span arguments);
