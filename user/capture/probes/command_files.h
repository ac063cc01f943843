/*
 * The files that a command will most likely map, so that they can be probed before it starts.
 * A wrong guess does no harm: such a file is never mapped, and the right one is probed when it is.
 */
#pragma once

#include "capture/probes/probed_files.h"

typedef VECTOR(struct probed_file *) probed_file_vector;

void command_files_list(struct probed_files *files, const char *program,
                        probed_file_vector *listed);
