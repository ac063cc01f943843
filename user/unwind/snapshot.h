/* The pieces of a thread's memory that were copied when it was sampled. */
#pragma once

#include "base/cursor.h"
#include "base/vector.h"

struct snapshot_piece {
    uint64_t address;
    struct span bytes;
};

struct snapshot {
    VECTOR(struct snapshot_piece) pieces;
    size_t last_used;
    /* For a thread that is asleep: adds the piece that holds an address. May be NULL. */
    bool (*fetch)(struct snapshot *snapshot, uint64_t address);
    void *fetch_context;
    bool is_outdated;        /* the thread has woken, so no more can be fetched */
    uint64_t failed_address; /* of the last read that failed */
};

/* Reads a 64-bit word, which must lie in one piece. */
bool snapshot_read(struct snapshot *snapshot, uint64_t address, uint64_t *value);
