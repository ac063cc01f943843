/* The mapped files that samples have passed through. Copies of one file count as that one. */
#pragma once

#include "capture/files/copies.h"

enum {
    KNOWN_JIT_FILES = 64
};

struct code_files {
    struct copies copies; /* first, so that it leads back here */
    struct worker_pool openers;
    struct rule_reader *reader;
    struct processes *processes;
    struct table by_identity;
    struct table by_report;     /* spares a search for a file that another process had too */
    struct table local_devices; /* those seen to be disks */
    uint64_t jit_files[KNOWN_JIT_FILES]; /* memfds that hold no binary, by report */
    struct roots roots;
    const text_vector *debug_directories; /* or NULL */
    size_t open_count;
    size_t limit; /* of that */
    uint64_t evictions;
    uint64_t closed_at_limit;
};

/* What is at one address of a process. */
struct code {
    struct mapping mapping;
    bool is_generated;
    struct code_file *file; /* NULL if generated, and until the file has been opened */
    /* With STACK_GOES_ON the file has its layout. Otherwise this is why not. */
    enum stack_end problem;
    uint64_t bias;
    uint32_t rule; /* as in a space_mapping, for whoever installs it to set */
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

/* For file_limits.h. The first gives up an open file's descriptors, and the second all of it. */
void code_files_close(struct code_files *files, struct code_file *file);
void code_files_forget(struct code_files *files, struct code_file *file);
