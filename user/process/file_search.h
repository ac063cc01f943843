/*
 * Finds the file that a mapping is really of. Its path may by now lead elsewhere or nowhere, and
 * neither inode nor device can be trusted alone, so whatever is opened is checked against all.
 */
#pragma once

#include <sys/stat.h>

#include "process/processes.h"
#include "process/roots.h"

/* Returns a descriptor, and borrows the root that the file's path belongs in. */
int file_search_open(struct roots *roots, const struct process *process,
                     const struct mapping *mapping, struct root **root);

/* Whether the file's contents, as of `status`, were written after it was mapped. */
bool was_written_after_mapping(const struct mapped_file *file, const struct stat *status);

/*
 * Some programs move their own code onto anonymous huge pages. Where that is so, this puts the
 * program's file back in the process's mappings.
 */
void restore_remapped_text(struct process *process);
