/*
 * The writing side of a history directory. One process holds it at a time.
 *
 * A file appears whole or not at all. One is deleted only if both its name and its header are
 * those of a piece, so whatever else is put in the directory stays. What cannot be written waits in
 * memory. Age goes by CLOCK_BOOTTIME, so setting the clock makes nothing older or younger.
 */
#pragma once

#include "base/log.h"
#include "history/piece.h"

struct store_options {
    const char *path;
    int64_t retention;
    uint64_t size_limit;
    const char *notes_name; /* of a small file that is kept beside the pieces */
};

struct stored_piece {
    struct piece piece; /* it owns its bytes, and has them only while it waits */
    int64_t ended_at;   /* CLOCK_BOOTTIME */
    uint64_t size;      /* on disk */
};

typedef VECTOR(struct stored_piece) stored_vector;

struct store {
    struct store_options options;
    int directory; /* keeps its number when the directory is replaced */
    stored_vector pieces;
    stored_vector summaries;
    uint64_t size;
    stored_vector waiting;
    byte_vector notes;
    bool has_unsaved_notes;
};

/* Creates the directory if need be. Call store_deinit whatever the result. */
int store_init(struct store *store, const struct store_options *options, struct error *error);
void store_deinit(struct store *store);

/* These two only take a copy, for store_flush to write. */
void store_add(struct store *store, struct piece piece);
void store_set_notes(struct store *store, struct span notes);

/*
 * Writes what is waiting, into the directory that now has the path. Deletes what is too old, and as
 * much more as it takes to stay within the size limit.
 */
int store_flush(struct store *store, struct error *error);

/* Counts a summary that another process has written, and deletes it in its turn. */
void store_adopt_summary(struct store *store, struct stretch time);

/* Only one process may do this in a folder. */
int store_replace_file(int folder, const char *name, struct span bytes);
