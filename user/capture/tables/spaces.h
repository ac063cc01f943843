/*
 * The kernel's view of each process's mappings, and a memory of what each version of it held.
 * The kernel's view can be out of date, so a stack that it walked counts only as far as the
 * mappings that it used were the true ones.
 */
#pragma once

#include "capture/files/code_files.h"
#include "capture/kernel/maps.h"

struct space_version {
    uint64_t number;
    uint32_t index; /* in the kernel's array */
    pid_t pid;
    uint64_t process; /* its serial */
    int64_t used_at;
    int64_t withdrawn_at; /* FOREVER while the kernel has it */
    int64_t created_at;
    VECTOR(struct space_mapping) mappings;
    uint32_t first_mapping; /* its run in the kernel's array */
    uint32_t capacity;
};

struct spaces {
    struct kernel_maps *maps;
    struct table by_number;
    struct table by_pid; /* those that the kernel has */
    u32_vector free_indexes;
    VECTOR(bool) is_block_taken; /* of the kernel's array of mappings */
    size_t next_block;
    uint64_t version_count;
    uint64_t refusals;
    uint64_t evictions;
};

void spaces_init(struct spaces *spaces, struct kernel_maps *maps);
void spaces_deinit(struct spaces *spaces);

/* Gives the kernel the code's mapping. Returns its index in the version, or a negative errno. */
int spaces_install(struct spaces *spaces, const struct process *process,
                   const struct miss_record *miss, uint64_t address, const struct code *code,
                   const struct space_version **version);

/* Puts a rule for one address in the kernel's cache, where it stays until another displaces it. */
void spaces_cache_rule(struct spaces *spaces, const struct space_version *version, int mapping,
                       uint64_t address, uint32_t rule);

/* Lets the kernel follow a frame pointer to this address, for as long as the cache keeps it. */
void spaces_approve(struct spaces *spaces, const struct space_version *version, uint64_t address);

/* Has the thread's misses bring the memory around this address too. */
void spaces_note_other_stack(struct spaces *spaces, pid_t pid, pid_t tid, uint64_t address);

/* NULL for a version that is unknown or long gone. Counts as a use. */
const struct space_version *spaces_find(struct spaces *spaces, uint64_t number, int64_t time);

/* Whether the version had this very code at the address. */
bool space_version_agrees(const struct space_version *version, uint64_t address,
                          const struct code *code);

/* Withdraws the process's space if it has anything in the range. */
void spaces_withdraw_range(struct spaces *spaces, pid_t pid, uint64_t start, uint64_t end);
void spaces_withdraw_all(struct spaces *spaces);
void spaces_prune(struct spaces *spaces, int64_t horizon);
