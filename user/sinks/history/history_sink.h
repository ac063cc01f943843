/*
 * The sink of `serve`. It wants a piece when an interval ends or the web process asks for one,
 * hands each to that process, and writes each interval to the history directory.
 */
#pragma once

#include "history/store.h"
#include "serve/link.h"
#include "serve/summarizer.h"
#include "sinks/sink.h"

struct history_sink {
    struct sink sink;
    struct session *session;
    const struct link *link;
    struct store *store;
    struct summarizer *summarizer;
    int64_t interval;
    struct sampler_status status;
    struct capture_stats noted; /* the losses that earlier pieces' comments have told of */
    struct profile unsaved;     /* the pieces of this interval so far */
    uint64_t requested_piece;   /* serial number */
    bool has_ended_interval;
    bool has_lost_web; /* which ends the session */
    /* CLOCK_MONOTONIC */
    int64_t interval_end;
    int64_t last_piece_at;
    int64_t deaf_until;
};

/* `store` is NULL without --dir, and the link's socket is -1 without a web process. */
struct sink *history_sink_init(struct history_sink *history, struct session *session,
                               const struct link *link, struct store *store,
                               struct summarizer *summarizer, int64_t interval);
void history_sink_deinit(struct history_sink *history);
