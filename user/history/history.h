/* The reading side of history: the pieces there are, in files or in memory, and their ranges. */
#pragma once

#include "history/piece.h"
#include "history/sum.h"

/* Opens a piece_path, "." or SUMMARIES_FOLDER. Returns a descriptor or a negative errno. */
typedef int history_opener(const void *context, const char *name);

struct history {
    history_opener *open; /* NULL if there are no files */
    const void *context;
    piece_vector pieces; /* the intervals, oldest first */
    piece_vector summaries;
};

/*
 * Lists the files, and adds `recent`: borrowed pieces in memory, in the order of their making.
 * Where both hold the same samples, only one is kept. Call history_deinit whatever the result.
 */
int history_init(struct history *history, history_opener *open, const void *context,
                 const piece_vector *recent);
/* Fails if the directory holds no history. The path must outlive it. */
int history_init_from_path(struct history *history, const char *path, struct error *error);
void history_deinit(struct history *history);

/* From the first piece to the last, or zeroes. */
struct stretch history_span(const struct history *history);

/* Up to `limit` bytes of a piece. They stay valid as long as `buffer` does. */
int history_read(const struct history *history, const struct piece *piece, size_t limit,
                 byte_vector *buffer, struct span *bytes);

/* 0 if it cannot be had. */
size_t history_size_of(const struct history *history, const struct piece *piece);

/* Reads a piece into a fresh profile. */
int history_unpack(const struct history *history, const struct piece *piece,
                   struct profile *profile, enum exactness *exactness, struct error *error);

/* As range_load (range.h), from the intervals alone wherever they are still there. */
int history_load(const struct history *history, struct stretch range,
                 const struct sum_options *options, struct profile *profile, struct error *error);
