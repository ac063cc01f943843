/*
 * The files that a command will most likely map, so that they can be read before it starts.
 * A wrong guess does no harm: such a file is never mapped, and the right one is read when it is.
 */
#pragma once

#include "capture/probes/probed_files.h"

typedef VECTOR(struct probed_file *) probed_file_vector;

void command_files_list(struct probed_files *files, const char *program,
                        probed_file_vector *listed);

/* The same without any probes. The caller frees each path. */
void command_files_list_paths(const char *program, text_vector *paths);
