/* The mapped files that samples have passed through, each opened once, and no more than a limit. */
#pragma once

#include "capture/files/rule_reader.h"
#include "process/processes.h"

struct code_files {
    struct worker_pool openers;
    struct rule_reader *reader;
    struct processes *processes;
    struct table by_identity;
    struct table by_report;     /* spares a search for a file that another process had too */
    struct table local_devices; /* those seen to be disks */
    struct roots roots;
    size_t limit;
    uint64_t evictions;
};

/* What is at one address of a process. */
struct code {
    struct mapping mapping;
    bool is_generated;
    struct code_file *file; /* NULL if generated, and until the file has been opened */
    /* With STACK_GOES_ON the file has its layout. Otherwise this is why not. */
    enum stack_end problem;
    uint64_t bias;
};

static inline bool code_has_file(const struct code *code)
{
    return code->file && code->problem == STACK_GOES_ON;
}

void code_files_init(struct code_files *files, struct rule_reader *reader,
                     struct processes *processes, size_t limit, int poller);
void code_files_deinit(struct code_files *files);

/*
 * Fails if no code was mapped there. It never waits: the problem may be STACK_WAITS_FOR_FILE, and
 * then `awaited` is set. Retain the file to keep it from being evicted.
 */
bool code_files_find_code(struct code_files *files, struct process *process, uint64_t address,
                          int64_t time, struct code *code, struct awaited_job *awaited);

/* Whether files may be opened now, or those that are open should first be read. */
bool code_files_have_room(const struct code_files *files);

/* Closes the least recently used beyond the limit, and all that were last used before a time. */
void code_files_evict(struct code_files *files, int64_t unused_since);

/* Closes the large files, of those used since a time, that have been written to. */
void code_files_drop_changed(struct code_files *files, int64_t used_since);
