/* A running Go program, seen from outside. What it has told stays valid after it exits. */
#pragma once

#include "base/log.h"
#include "observe/remote_memory.h"
#include "process/procfs.h"
#include "runtimes/go/outside/files.h"

enum {
    GO_OLDEST_OBSERVED_RELEASE = 19
};

/* The code of one Go binary: the program, a library or a plug-in. */
struct go_module {
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    uint64_t bias;
    bool is_program;
    struct go_file *file;
};

struct go_program {
    pid_t pid;
    struct remote_memory memory;
    struct go_files *files;
    VECTOR(struct go_module) modules; /* the first has the runtime */
    const struct go_internals *internals;
    uint64_t bias;
    int64_t clock_offset; /* added to its monotonic times, gives ours */
    int64_t mappings_read_at;
};

/*
 * Fails with -ENOENT if it is not Go, -ESRCH if it is gone, -EAGAIN if its runtime has not started,
 * or otherwise with a message. A runtime in a library is found only if it `searches_libraries`.
 */
int go_program_open(struct go_program *process, struct go_files *files, pid_t pid,
                    bool searches_libraries, struct error *error);
void go_program_close(struct go_program *process);

/* Adds any plug-ins. Returns false if some mapped file could not be examined. */
bool go_program_find_modules(struct go_program *process);

/* NULL if no Go binary is there. Valid until modules are added. */
const struct go_module *go_program_module(struct go_program *process, uint64_t address);
/* Never NULL. */
const struct go_known_site *go_program_site(struct go_program *process, uint64_t address);

/* Reads one of `internals->variables`, or gives 0. */
uint64_t go_program_variable(struct go_program *process, uint64_t variable);

/* For a part of the runtime that was not found, or that failed a check. Returns -ENOTSUP. */
int go_program_refuse(const struct go_program *process, const char *part, struct error *error);
