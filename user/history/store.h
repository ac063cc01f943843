/*
 * The writing side of a history directory. One process holds it at a time.
 *
 * A file appears whole or not at all. One is deleted only if both its name and its header are
 * those of a piece, so whatever else is put in the directory stays.
 */
#pragma once

#include "base/log.h"
#include "history/piece.h"

struct store_options {
    const char *path;
    int64_t retention;
    uint64_t size_limit;
};

struct stored_piece {
    struct stretch time;
    uint64_t size; /* on disk */
};

struct store {
    struct store_options options;
    int directory;
    VECTOR(struct stored_piece) pieces; /* oldest first */
    uint64_t size;
};

/* Creates the directory if need be. Call store_deinit whatever the result. */
int store_init(struct store *store, const struct store_options *options, struct error *error);
void store_deinit(struct store *store);

/* Deletes what is too old, and as much more as the piece needs to stay within the size limit. */
int store_add(struct store *store, struct piece piece, struct error *error);

/* Replaces a small file that is kept beside the pieces. */
int store_write_file(const struct store *store, const char *name, struct span bytes);
