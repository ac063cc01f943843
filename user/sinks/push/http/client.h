/*
 * Posts to one URL, one request at a time, by libevent. It keeps its connection between requests,
 * and follows no redirect, so credentials reach no other host.
 */
#pragma once

#include <event2/http.h>

#include "base/cursor.h"
#include "base/vector.h"
#include "sinks/push/http/credentials.h"
#include "sinks/push/http/tls.h"
#include "sinks/push/http/url.h"

/* The caller fills in the first group, and the rest starts as zeroes. */
struct http_client {
    struct event_base *base;
    const struct url *url;
    struct tls *tls;                /* NULL for http; owned */
    struct credentials credentials; /* owned */
    const char *tenant;
    int64_t timeout;

    struct evdns_base *resolver;
    struct evhttp_connection *connection;
    bool is_closed;       /* by the other side */
    size_t first_address; /* moves past one that failed */
};

struct http_message {
    const char *content_type;
    bool is_gzipped;
    struct span body;
};

struct http_answer {
    int status;
    int64_t retry_after; /* nanoseconds, or 0 */
    byte_vector body;    /* followed by a NUL */
};

void http_client_deinit(struct http_client *client);
void http_answer_deinit(struct http_answer *answer);

/* Runs the base's other events while it waits. Fails only if no answer came. */
int http_client_post(struct http_client *client, const struct http_message *message,
                     struct http_answer *answer, struct error *error);

/* Runs the base's events for this long. */
void http_client_pause(struct http_client *client, int64_t duration);

static inline bool http_is_success(int status)
{
    return status / 100 == 2;
}
