/* The kernel's unwind rows and rules. Chunks come in when a sample misses them, and leave in turn.
 */
#pragma once

#include "base/interner.h"
#include "capture/kernel/sampler.h"
#include "process/code_files.h"

struct pooled_chunk {
    uint64_t key;
    uint64_t position; /* in words, counting on past each wrap */
};

struct row_pool {
    struct sampler *sampler;
    struct interner rules; /* each ID is the index in the kernel's table */
    bool is_out_of_rules;
    struct table present;
    VECTOR(struct pooled_chunk) chunks; /* oldest first */
    uint64_t next_position;
    u32_vector rows;
    uint64_t fills;
    uint64_t evictions;
};

void row_pool_init(struct row_pool *pool, struct sampler *sampler);
void row_pool_deinit(struct row_pool *pool);

/* Makes sure that the kernel has the rows around an ELF address. */
void row_pool_fill(struct row_pool *pool, const struct code_file *file, uint64_t address);

/* RULE_GENERAL when the table is full. */
uint32_t row_pool_add_rule(struct row_pool *pool, const struct rule *rule);

/* Starts afresh. Every space must have been withdrawn, since cached rules change their meaning. */
void row_pool_clear(struct row_pool *pool);
