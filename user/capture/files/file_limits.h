/*
 * Keeps the code files within their limits.
 *
 * Past the limit on descriptors, the least recently used are closed, and not forgotten: their rules
 * stay in the kernel, and they are opened again only if more has to be read from them.
 */
#pragma once

#include "capture/files/code_files.h"

/* Whether files may be opened now, or those that are open should first be read. */
bool code_files_have_room(const struct code_files *files);

void code_files_keep_within_limits(struct code_files *files);

/* Forgets all that were last used before a time. */
void code_files_drop_unused(struct code_files *files, int64_t unused_since);

/* Forgets the large files, of those used since a time, that have been written to. */
void code_files_drop_changed(struct code_files *files, int64_t used_since);
