/*
 * The opener's search for the file that a mapping is really of. Its path may by now lead elsewhere
 * or nowhere, and neither inode nor device can be trusted alone, so whatever is opened is checked
 * against all.
 */
#pragma once

#include "files/opener.h"

/* A root while the opener works with it. The identity is 0 for the profiler's own. */
struct open_root {
    uint64_t identity;
    int directory;
    int mount_namespace;
    dev_t device;
};

#define OWN_ROOT ((struct open_root){0, -1, -1, 0})

/* OWN_ROOT if the task shares that, or is gone. */
struct open_root open_root_of(pid_t task);
void open_root_close(struct open_root *root);

/*
 * Opens a regular file for reading. No symbolic link leads out of the root. A FIFO or a device is
 * refused with -EINVAL without being opened.
 */
int open_root_open_file(const struct open_root *root, const char *path);

/*
 * Returns a descriptor, and the root that the file's path belongs in. `others` are roots to try if
 * the process and its ancestors are gone; one of those comes back as its identity alone.
 */
int file_search_open(const struct mapped_file_query *query, const char *path,
                     const struct open_root *others, size_t other_count, struct open_root *root);

bool is_elf_file(int descriptor);

/* Whether some pages, from all over the mapping, are in the file as the task has them. */
bool file_matches_memory(pid_t task, const struct mapping_report *mapping, int descriptor);
