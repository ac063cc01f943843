/* Gets one profile to a store: splits it, sends it in requests that fit, and tries again. */
#pragma once

#include "sinks/push/bookmark.h"
#include "sinks/push/formats/format.h"
#include "sinks/push/push_options.h"
#include "sinks/push/status.h"

struct delivery {
    const struct push_options *options;
    struct push_status *status;
    struct http_client client;
    struct series_splitter splitter;
    struct bookmark bookmark; /* has the parts of the present profile that are settled */
    /* Someone waits for the result, so it soon gives up, and leaves messages to the caller. */
    bool is_awaited;

    unsigned failures; /* in a row */
    int64_t resume_at; /* CLOCK_MONOTONIC */
    int64_t warned_at; /* the same; 0 if it never has */
    bool owes_good_news;
};

/* Reads the files that the options name. Call delivery_deinit whatever the result. */
int delivery_init(struct delivery *delivery, const struct push_options *options,
                  struct push_status *status, struct error *error);
void delivery_deinit(struct delivery *delivery);

/*
 * Runs the client's event base meanwhile. Fails with -EBADMSG if the store refused any of it, or
 * with -ETIME if it gave up, which it does at `deadline` on CLOCK_REALTIME.
 */
int delivery_send(struct delivery *delivery, const struct profile *profile, int64_t deadline,
                  struct error *error);

/* For spreading hosts out in time. */
int64_t random_up_to(int64_t limit);
