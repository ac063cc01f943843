/* The reading side of history: the pieces there are, in files or in memory, and their ranges. */
#pragma once

#include "history/piece.h"
#include "history/sum.h"

/* Opens a piece's file, or the directory for ".". Returns a descriptor or a negative errno. */
typedef int history_opener(const void *context, const char *name);

struct history {
    history_opener *open; /* NULL if there are no files */
    const void *context;
    piece_vector pieces; /* oldest first */
};

/*
 * Lists the files, and adds `recent`: borrowed pieces in memory, oldest first and with no gaps.
 * Where both cover the same time, only one is kept. Call history_deinit whatever the result.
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

/*
 * Adds up a range, where a bound of 0 is open, into a fresh profile. Its duration is the time that
 * history covers there. A damaged piece is left out, with a warning and a comment.
 * Fails with -ENODATA if nothing covers the range.
 */
int history_load(const struct history *history, struct stretch range,
                 const struct sum_options *options, struct profile *profile, struct error *error);
