/*
 * The kernel's unwind rows and rules, which the general walker reads too. Chunks come in when a
 * sample misses them, and leave in turn.
 */
#pragma once

#include "base/interner.h"
#include "base/table.h"
#include "capture/kernel/maps.h"
#include "unwind/replies.h"

struct pooled_chunk {
    uint64_t key;
    uint64_t position; /* in words, counting on past each wrap */
};

struct row_pool {
    struct kernel_maps *maps;
    struct interner rules; /* each ID is the index in the kernel's table */
    bool is_out_of_rules;
    struct table present;               /* key to the first word and the number of rows */
    VECTOR(struct pooled_chunk) chunks; /* oldest first */
    uint64_t next_position;
    uint16_t last_rows[2048]; /* by address: most frames of a miss were in the last ones too */
    uint64_t fills;
    uint64_t evictions;
};

void row_pool_init(struct row_pool *pool, struct kernel_maps *maps);
void row_pool_deinit(struct row_pool *pool);

/* Uses the chunk's rows as scratch space. */
void row_pool_put(struct row_pool *pool, uint64_t key, struct chunk_rows *chunk);
/* Fails if the rows around that ELF address of the file are not in the pool. */
bool row_pool_find(struct row_pool *pool, uint64_t file, uint64_t address, struct rule *rule);

/* RULE_GENERAL when the table is full. */
uint32_t row_pool_add_rule(struct row_pool *pool, const struct rule *rule);

/* Starts afresh. Every space must have been withdrawn, since cached rules change their meaning. */
void row_pool_clear(struct row_pool *pool);
