/*
 * Finds the files that describe a binary, wherever the ecosystem puts them: in the binary's own
 * root, in the profiler's, under the user's debug directories, and on debuginfod servers.
 *
 * Each candidate is checked against what it should describe. One that is there but does not match
 * is refused with a warning. Searches fail with -ENOENT.
 */
#pragma once

#include "binary/binary.h"
#include "symbols/debug/file_access.h"

struct debug_finder;

/* Borrows both. */
struct debug_finder *debug_finder_create(const text_vector *directories,
                                         struct file_access *access);
void debug_finder_destroy(struct debug_finder *finder);

/* A file with more than the binary has: DWARF, or failing that a symbol table. */
int debug_file_for_binary(struct debug_finder *finder, struct binary *binary,
                          struct binary **found);

/*
 * For a file known only from a profile: the executable if it can be had, else its debug file.
 * Without a build ID, whatever is at the path or has the same name in a debug directory.
 */
int debug_file_for_build_id(struct debug_finder *finder, const char *build_id, const char *path,
                            struct binary **found);

/* A vmlinux with DWARF. */
/* `name` is "vmlinux", or a module's. */
int debug_file_for_kernel(struct debug_finder *finder, const char *build_id, const char *name,
                          struct binary **found);

/* What dwz moved out of `debug`. */
int debug_file_for_supplement(struct debug_finder *finder, struct binary *debug,
                              struct binary **found);

/* Split DWARF, which only its reader can check. */
struct split_query {
    struct binary *binary;
    struct binary *debug;  /* the file with the skeleton units; it may be the binary */
    const char *name;      /* of a .dwo; NULL asks for the .dwp */
    const char *directory; /* where the compiler ran, or NULL */
    bool (*accept)(struct binary *candidate, void *context);
    void *context;
};

int debug_file_for_split_unit(struct debug_finder *finder, const struct split_query *query);
