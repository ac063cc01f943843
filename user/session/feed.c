#include "session/feed.h"

#include <sys/param.h>

#include "base/clock.h"

static int64_t next_due(struct sink *const *sinks)
{
    int64_t earliest = FOREVER;
    for (; *sinks; sinks++) {
        int64_t due = (*sinks)->operations->due ? (*sinks)->operations->due(*sinks) : FOREVER;
        earliest = MIN(earliest, due);
    }
    return earliest;
}

static bool wants_small_pieces(struct sink *const *sinks)
{
    for (; *sinks; sinks++)
        if ((*sinks)->operations->wants_small_pieces)
            return true;
    return false;
}

/* Gives SESSION_OVER too if a sink ends the session. */
static enum session_event wait_for_event(struct session *session, struct sink *const *sinks)
{
    struct sink_wait wait = {next_due(sinks), -1};
    for (struct sink *const *sink = sinks; *sink; sink++) {
        if (!(*sink)->operations->before_wait)
            continue;
        struct sink_wait own = (*sink)->operations->before_wait(*sink);
        wait = (struct sink_wait){MIN(wait.until, own.until), MAX(wait.descriptor, own.descriptor)};
    }
    enum session_event event = session_wait(session, wait.until, wait.descriptor);
    bool goes_on = true;
    for (struct sink *const *sink = sinks; *sink; sink++)
        if ((*sink)->operations->after_wait)
            goes_on &= (*sink)->operations->after_wait(*sink, event);
    return goes_on ? event : SESSION_OVER;
}

/* Returns whether it was the last. */
static bool feed_piece(struct session *session, struct sink *const *sinks)
{
    CLEANUP(profile_deinit) struct profile profile;
    session_init_profile(session, &profile);
    struct sink_piece piece = {.profile = &profile};
    for (bool is_complete = false; !is_complete;) {
        enum session_event event = wait_for_event(session, sinks);
        piece.is_last = event == SESSION_OVER;
        if (piece.is_last)
            session_stop(session);
        piece.cut_at = clock_read(CLOCK_MONOTONIC);
        is_complete = piece.is_last || piece.cut_at >= next_due(sinks) ||
                      (event == SESSION_HEAVY && wants_small_pieces(sinks));
        if (is_complete || event == SESSION_HEAVY)
            session_collect(session, &profile);
        for (struct sink *const *sink = sinks; *sink && !is_complete; sink++)
            if ((*sink)->operations->meanwhile)
                (*sink)->operations->meanwhile(*sink, &profile);
    }
    for (; *sinks; sinks++)
        (*sinks)->operations->take(*sinks, &piece);
    return piece.is_last;
}

void session_feed(struct session *session, struct sink *const *sinks)
{
    while (!feed_piece(session, sinks))
        continue;
}
