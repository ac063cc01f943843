/* Unpacks the pieces that will be wanted next on other threads, since that is most of the work. */
#pragma once

#include <pthread.h>

#include "history/history.h"

enum {
    PIECES_READ_AHEAD = 2
};

struct unpacked_piece {
    const struct history *history;
    const struct piece *piece;
    pthread_t thread;
    bool has_thread;
    int result;
    struct profile profile;
    enum exactness exactness;
    struct error error;
};

/* Set `history`, list in `expected` the pieces that are likely to be asked for, and zero the rest.
 */
struct read_ahead {
    const struct history *history;
    VECTOR(const struct piece *) expected;
    size_t started;
    size_t taken;
    struct unpacked_piece pending[PIECES_READ_AHEAD];
};

void read_ahead_deinit(struct read_ahead *ahead);

/* As history_unpack, for any piece. */
int read_ahead_unpack(struct read_ahead *ahead, const struct piece *piece, struct profile *profile,
                      enum exactness *exactness, struct error *error);
