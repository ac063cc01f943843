/* A mapped file that samples have passed through, and what a worker has said of its layout. */
#pragma once

#include "files/target_file.h"
#include "process/processes.h"
#include "sandbox/worker_pool.h"
#include "unwind/replies.h"

/* A process, and its mapping of a file. */
struct file_user {
    pid_t pid;
    uint64_t process; /* its serial */
    struct ancestors ancestors;
    struct mapping mapping;
};

/* Reference-counted, and only for the thread that drains. */
struct code_file {
    int references;
    uint64_t identity; /* the same whenever the same contents are opened again */
    uint64_t report_key;
    int64_t used_at;
    struct target_file *target; /* another takes its place when it is closed, or opened again */
    int handle;                 /* through which to see whether it has been written to, or -1 */
    struct file_user user;      /* while it is closed: through whom to open it again */

    /* See copies.h. */
    uint64_t resembles;  /* the identity of a file that it has yet to be compared with, or 0 */
    uint64_t next_alike; /* and of the next with this fingerprint that is no copy */
    unsigned comparisons;

    /* Looked for once the file's own unwind data has failed. It may have a .debug_frame. */
    struct target_file *debug;
    bool has_asked_for_debug;

    bool has_layout;
    struct binary_layout layout;
    int failure; /* why a worker could not read it, or 0 */
    int64_t failed_at;
};

/* A job that a sample waits for. */
struct awaited_job {
    const struct worker_pool *pool;
    uint64_t key;
};

/* Takes the file and the handle. */
struct code_file *code_file_create(uint64_t identity, struct target_file *target, int handle);
struct code_file *code_file_retain(struct code_file *file);
void code_file_release(struct code_file *file);

static inline bool code_file_is_open(const struct code_file *file)
{
    return file->target->envelope >= 0;
}

/* Whether it is certain, without waiting on its file system, to be as it was when it was opened. */
bool code_file_is_surely_unchanged(const struct code_file *file);

/* STACK_GOES_ON, or how its failure ends a stack. */
enum stack_end code_file_problem(struct code_file *file);
