/* The few binaries whose symbols are kept open between recordings. All zeroes is an empty set. */
#pragma once

#include "symbols/worker/file_symbols.h"

enum {
    OPEN_FILES_MAX_COUNT = 16,
    /* Room for libc's DWARF, which every interval would otherwise inflate again. */
    OPEN_FILES_MAX_MEMORY = 16 << 20,
    OPEN_FILES_LARGE_FILE_MEMORY = 16 << 20, /* on top of that, for the largest */
};

struct open_file {
    uint64_t id;
    struct binary *binary;
    struct file_symbols *symbols;
    int64_t cost; /* the most CPU time that one batch of look-ups took */
    int64_t credit;
    bool was_named_in_full;
};

struct open_files {
    VECTOR(struct open_file) files;
    int64_t last_evicted_credit;
};

/* Both are valid until the next call on the set. The first may give NULL. */
struct open_file *open_files_find(struct open_files *set, uint64_t id);
struct open_file *open_files_add(struct open_files *set, uint64_t id, struct binary *binary,
                                 enum naming_level level, struct debug_finder *finder);
/* Ends a batch of look-ups that took `cost`, and brings the set back within its limits. */
void open_files_put(struct open_files *set, struct open_file *file, int64_t cost);
void open_files_close(struct open_files *set, struct open_file *file);
