/* Reads much of another process's memory, in few system calls, while it runs. */
#pragma once

#include <sys/types.h>

#include "base/cursor.h"
#include "base/vector.h"

struct remote_memory {
    pid_t task;
    int descriptor; /* holds on to the address space, so that an exec or a reused PID shows */
};

int remote_memory_open(struct remote_memory *memory, pid_t pid);
void remote_memory_close(struct remote_memory *memory);
/* Call it after reading: if it is true, then all that was read is of the same program. */
bool remote_memory_is_alive(const struct remote_memory *memory);

bool remote_read(const struct remote_memory *memory, uint64_t address, void *copy, size_t size);
/* 0 if it cannot be read. */
uint64_t remote_word(const struct remote_memory *memory, uint64_t address);

struct remote_piece {
    uint64_t address;
    size_t size; /* 0 once it has failed */
    size_t position;
};

/* Pieces that are read in the order in which they were added. All zeroes is an empty one. */
struct remote_batch {
    VECTOR(struct remote_piece) pieces;
    size_t size;
    byte_vector bytes;
};

void remote_batch_deinit(struct remote_batch *batch);
void remote_batch_clear(struct remote_batch *batch);
void remote_batch_add(struct remote_batch *batch, uint64_t address, size_t size);
/* Returns whether every piece was read. */
bool remote_batch_read(struct remote_batch *batch, const struct remote_memory *memory);
/* Empty if it could not be read. */
struct span remote_batch_piece(const struct remote_batch *batch, size_t index);

/* These give 0 for what lies outside. */
static inline uint64_t span_number(struct span bytes, uint64_t offset, size_t size)
{
    struct cursor cursor = cursor_at(bytes, offset);
    return cursor_unsigned(&cursor, size);
}

static inline uint64_t span_word(struct span bytes, uint64_t offset)
{
    return span_number(bytes, offset, sizeof(uint64_t));
}
