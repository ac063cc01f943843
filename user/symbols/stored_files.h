/* Files that a stored profile speaks of: finding one on this machine, and where it was mapped. */
#pragma once

#include "profile/profile.h"
#include "symbols/code/machine_code.h"
#include "symbols/naming_link.h"

/* These give NULL if there is no such file, and leave its build ID to stored_file_examine. */
struct target_file *stored_file_open(struct naming_link *link, const char *path);
/* The executable if it can be had, else its debug file. Without a build ID it goes by the name. */
struct target_file *stored_file_find(struct naming_link *link, const char *build_id,
                                     const char *path);
struct target_file *stored_file_find_kernel(struct naming_link *link, const char *build_id,
                                            const char *name);

/*
 * Reads the file's build ID, and fills in a fit for each mapping. With an `anchor`, each starts at
 * the symbol of that name.
 */
int stored_file_examine(struct naming_link *link, struct target_file *file, const char *anchor,
                        const struct profile_mapping *mappings, size_t count,
                        struct mapping_fit *fits);

/* Has the worker disassemble the file at these offsets. `code` is all zeroes. */
int stored_file_read_code(struct naming_link *link, struct target_file *file,
                          enum code_detail detail, const u64_vector *offsets,
                          struct machine_code *code);
