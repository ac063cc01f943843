/*
 * Reserved address space that has memory only for the blocks in use.
 *
 * A retired block keeps its contents until another needs memory, and then gives up its pages: a
 * fault on a new page costs half as much as inflating into it.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    STORED_BLOCK_SIZE = 64 * 1024
};

struct block_store {
    uint8_t *start;
    uint8_t *states;
    size_t count;
    size_t used_count;
    size_t retired_count;
    size_t last_taken;
};

int block_store_init(struct block_store *store, size_t count);
void block_store_deinit(struct block_store *store);

/* Whether the block has its contents, retired or not. */
bool block_store_has(const struct block_store *store, size_t block);
/* Gives memory to a block that has no contents, or returns NULL. */
uint8_t *block_store_make_room(struct block_store *store, size_t block);
/* For a block that has its contents, or has just been given them. It stays until it is retired. */
void block_store_use(struct block_store *store, size_t block);

void block_store_retire_all(struct block_store *store);
/* Gives back all memory. */
void block_store_clear(struct block_store *store);
