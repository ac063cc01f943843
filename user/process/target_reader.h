/*
 * Everything that capture reads of a running process, behind a table so that tests can replay it.
 * No read stops the target, or waits on its files.
 */
#pragma once

#include "process/procfs.h"

enum {
    TARGET_PAGE_SIZE = 4096
};

struct target_reader {
    /* The text of its maps file, as procfs_read gives it, and the path of its program. */
    int (*read_maps)(const struct target_reader *reader, pid_t pid, byte_vector *text,
                     char program[PATH_MAX]);
    /* `address` is that of a page. */
    bool (*read_page)(const struct target_reader *reader, pid_t task, uint64_t address,
                      uint8_t page[TARGET_PAGE_SIZE]);
    /* For a page that is not in memory. This one may wait, for a bounded time. May be NULL. */
    bool (*read_untouched_page)(const struct target_reader *reader, pid_t task, uint64_t address,
                                uint8_t page[TARGET_PAGE_SIZE]);
};

extern const struct target_reader live_targets;
