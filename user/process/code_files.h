/* The mapped files that samples have passed through, each opened once, and no more than a limit. */
#pragma once

#include "process/processes.h"
#include "process/roots.h"
#include "unwind/unwind_file.h"

struct code_file {
    uint64_t identity; /* the same whenever the same contents are opened again */
    uint64_t report_key;
    int64_t used_at;
    struct unwind_file *unwind;
};

struct code_files {
    struct table by_identity;
    struct table by_report; /* spares a search for a file that another process had too */
    struct roots roots;
    size_t limit;
    uint64_t evictions;
};

/* What is at one address of a process. */
struct code {
    struct mapping mapping;
    struct code_file *file; /* NULL if generated or unreadable */
    uint64_t bias;
    bool is_generated;
};

void code_files_deinit(struct code_files *files);

/* Fails if no code was mapped there. The file is valid until the next code_files_evict. */
bool code_files_find_code(struct code_files *files, struct process *process, uint64_t address,
                          int64_t time, struct code *code);

/* Closes the least recently used beyond the limit, and all that were last used before a time. */
void code_files_evict(struct code_files *files, int64_t unused_since);

/* Gives back the pages that were read, and closes files that were written to meanwhile. */
void code_files_trim(struct code_files *files, int64_t used_since);
