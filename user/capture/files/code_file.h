/* A mapped file that samples have passed through, and what a worker has said of its layout. */
#pragma once

#include "files/target_file.h"
#include "sandbox/worker_pool.h"
#include "unwind/replies.h"

/* Reference-counted, and only for the thread that drains. */
struct code_file {
    int references;
    uint64_t identity; /* the same whenever the same contents are opened again */
    uint64_t report_key;
    int64_t used_at;
    struct target_file *target;
    int handle; /* through which to see whether it has been written to, or -1 */

    bool has_layout;
    struct binary_layout layout;
    int failure; /* why a worker could not read it, or 0 */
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

/* Whether it is certain, without waiting on its file system, to be as it was when it was opened. */
bool code_file_is_surely_unchanged(const struct code_file *file);

/* STACK_GOES_ON, or how its failure ends a stack. */
enum stack_end code_file_problem(struct code_file *file);
