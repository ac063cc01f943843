/*
 * Makes the summaries that a history directory lacks.
 *
 * Time is divided into spans of a minute, and these into ever longer ones, up to a day. The pieces
 * that start in one span and meet exactly get a summary once the span is over. A restart, a step of
 * the clock or a damaged file thus ends one, so a summary has one mode and no gaps.
 */
#pragma once

#include "base/table.h"
#include "history/piece.h"

struct summary_level {
    int64_t span;
    size_t most_stacks;
    /* When space is short, it is kept so many times as long as an interval. */
    int lifetime;
};

enum {
    SUMMARY_LEVEL_COUNT = 6
};

/* The shortest is first. */
extern const struct summary_level summary_levels[SUMMARY_LEVEL_COUNT];

/* The level of a summary, to judge by its length. */
const struct summary_level *summary_level_of(struct stretch time);

struct summary_maker {
    void (*announce)(void *context, struct stretch made);
    void *context;
    struct table unusable; /* hashes of the pieces that could not be added */
};

/*
 * Leaves alone the spans that begin before `expiry`, and those that are not over at `now`. Fails if
 * the directory cannot be listed or written to.
 */
int summary_make_missing(struct summary_maker *maker, int directory, int64_t expiry, int64_t now);
