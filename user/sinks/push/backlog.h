/*
 * The intervals that wait to be pushed, oldest first.
 *
 * The newest are in memory. Past the limit, the oldest give up their bytes and are read from the
 * history's files when their turn comes, as are those that an earlier run left behind.
 */
#pragma once

#include "history/history.h"

struct waiting_interval {
    struct stretch time;
    piece_vector pieces; /* owns their bytes; none if it is only in files */
};

/* The caller fills in the first group, and the rest starts as zeroes. */
struct backlog {
    history_opener *open; /* NULL if there are no files */
    const void *context;
    size_t size_limit;

    VECTOR(struct waiting_interval) intervals;
    bool is_last_open; /* more pieces will join it */
    size_t size;
    struct history files; /* as last listed */
};

void backlog_deinit(struct backlog *backlog);

/* Adds the files' intervals in that time. Call it before any piece is added. */
int backlog_resume(struct backlog *backlog, struct stretch missed);

/* Copies the piece, which is plain pprof. Returns how many intervals were dropped to make room. */
size_t backlog_add(struct backlog *backlog, struct piece piece, bool ends_interval);

/* Those that are complete. */
static inline size_t backlog_count(const struct backlog *backlog)
{
    return backlog->intervals.count - backlog->is_last_open;
}

/* Removes the oldest, and loads it unless `profile` is NULL. That is fresh. */
int backlog_take(struct backlog *backlog, struct profile *profile, struct error *error);
