/*
 * libevent's HTTP server, with the limits that it lacks: on connections, on the time that a client
 * may take, and on the memory that all requests and answers hold together.
 *
 * A connection carries one exchange, and closes.
 */
#pragma once

#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>

#include "serve/web/access.h"

enum {
    HTTP_CONFLICT = 409,
    HTTP_UNPROCESSABLE = 422,
    HTTP_LARGEST_BODY = 16 << 20,
};

struct http;
struct exchange;

/* It must lead to one reply, now or later, unless the exchange is abandoned first. */
typedef void http_handler(void *context, struct exchange *exchange);

/* Takes the listening socket. `access` decides who may send a large request. NULL on failure. */
struct http *http_create(struct event_base *base, int listener, http_handler *handler,
                         const struct access *access, void *context);
void http_destroy(struct http *http);

size_t http_connection_count(const struct http *http);
/* Whether slow readers hold so much that no large answer should be made. */
bool http_is_backed_up(const struct http *http);

struct evhttp_request *exchange_request(const struct exchange *exchange);

/* For a later reply. If the client leaves first, `abandon` is called and the exchange is gone. */
void exchange_defer(struct exchange *exchange, void (*abandon)(void *context), void *context);

void exchange_add_header(struct exchange *exchange, const char *name, const char *value);
/* These end the exchange. The body is drained. */
void exchange_reply(struct exchange *exchange, int status, const char *type, struct evbuffer *body);
__attribute__((format(printf, 3, 4))) void exchange_reply_line(struct exchange *exchange,
                                                               int status, const char *format, ...);
