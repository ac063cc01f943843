/*
 * A sink is where finished profiles go: files, the history of `serve`, the screen of `top`.
 *
 * A command sets up its sinks and calls session_feed (session/feed.h), which is the only loop that
 * samples. That cuts time into pieces, each ending when some sink is due, and gives every piece to
 * every sink, in the order in which they were listed.
 *
 *  - Pieces meet exactly, so each sample reaches each sink once. A sink can get a piece earlier
 *    than it asked for one. It always gets the last, which may be empty.
 *  - All calls come from the thread that names samples. Sampling goes on during a call, but what
 *    is sampled piles up, so anything that waits on a network belongs in another process.
 *  - A sink reports its own failures and keeps its own result. One that fails stops no other.
 *  - At most one sink of a session watches a descriptor.
 *
 * To add one:
 *  1. Make a folder in user/sinks, with a struct whose first member is a `struct sink`.
 *  2. Fill in `take`, and the other functions if it has a schedule or input of its own.
 *  3. Check its options before sampling starts, so that no recording is lost to a typing error.
 *  4. List it in the command's call of session_feed.
 */
#pragma once

#include "session/session.h"

struct sink;

struct sink_piece {
    struct profile *profile; /* valid during the call; a sink may add comments, and nothing else */
    int64_t cut_at;          /* CLOCK_MONOTONIC, just before it was named */
    bool is_last;
};

/* What ends a wait, besides a piece being due. */
struct sink_wait {
    int64_t until;  /* CLOCK_MONOTONIC, or FOREVER */
    int descriptor; /* or -1 */
};

/* All but `take` may be NULL. */
struct sink_operations {
    void (*take)(struct sink *sink, const struct sink_piece *piece);
    /* When it wants its next piece, on CLOCK_MONOTONIC. */
    int64_t (*due)(const struct sink *sink);
    struct sink_wait (*before_wait)(struct sink *sink);
    /* Returns false to end the session. */
    bool (*after_wait)(struct sink *sink, enum session_event event);
    /* After each wait that does not end the piece. It may collect into what that has so far. */
    void (*meanwhile)(struct sink *sink, struct profile *so_far);
    /* Whether a piece ends whenever samples must be named early, which keeps pieces small. */
    bool wants_small_pieces;
};

struct sink {
    const struct sink_operations *operations;
};
