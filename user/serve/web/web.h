/*
 * The web process: an event loop that speaks HTTP, with no privileges. It keeps the newest pieces
 * of history in memory and never unpacks one; workers do that (jobs.h).
 */
#pragma once

#include "serve/link.h"
#include "serve/web/access.h"
#include "serve/web/go_profiles.h"
#include "serve/web/http.h"
#include "serve/web/windows.h"
#include "sinks/push/status.h"

struct web_options {
    struct access access;
    bool has_directory;
    int64_t interval;
    int64_t retention;
    uint64_t size_limit;
    unsigned rate;
    const struct push_status *push; /* NULL without --push */
};

struct job;

struct web {
    const struct web_options *options;
    struct link link;
    int listener;
    struct event_base *base;
    struct http *http;

    struct sampler_status status;
    int64_t heard_at;      /* CLOCK_MONOTONIC */
    int64_t waiting_since; /* for the sampler to answer, or 0 */
    uint64_t last_serial;
    bool has_unsent_request;
    piece_vector recent; /* owns their bytes */
    size_t recent_size;

    struct recordings recordings;
    struct go_profiles go_profiles;
    struct windows windows;
    VECTOR(struct job *) jobs; /* oldest first */
    pid_t workers[WORKER_COUNT];
    int64_t started_at;
};

/*
 * Starts it, before any thread, and returns its PID once it has given up its privileges. It answers
 * from the sampler's first status on, and exits when the link closes or the caller dies.
 */
pid_t web_start(const struct web_options *options, const struct recordings *recordings,
                int listener, struct link *link, struct error *error);

/* Returns the request's serial number. */
uint64_t web_ask_sampler(struct web *web, enum sampler_request_kind kind);

/* Drops the recent pieces that have expired, that files stand in for, or that do not fit. */
void web_forget_old_pieces(struct web *web);
