#include "serve/web/http.h"

#include <errno.h>
#include <event2/bufferevent.h>
#include <stdarg.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "base/text.h"
#include "base/vector.h"
#include "views/html/assets.h"

enum {
    MOST_CONNECTIONS = 64,
    LARGEST_HEADERS = 16 << 10,
    LARGEST_SMALL_REQUEST = 64 << 10, /* only one at a time may be larger */
    MOST_UNSENT_BYTES = 16 << 20,
    REQUEST_SECONDS = 10,
    TRANSFER_SECONDS = 120, /* for an upload, or an answer */
    STALL_SECONDS = 30,
};

struct exchange {
    struct http *http;
    struct bufferevent *stream;
    struct evhttp_connection *connection;
    struct evhttp_request *request; /* NULL until it has been read */
    struct event *deadline;
    struct event *departure;
    const char *refusal; /* status line, of a connection that is about to be dropped */
    byte_vector head;    /* the first bytes that were received */
    size_t received;
    size_t reply_size;
    void (*abandon)(void *context);
    void *context;
};

struct http {
    struct event_base *base;
    struct evhttp *server;
    http_handler *handler;
    const struct access *access;
    void *context;
    VECTOR(struct exchange *) exchanges; /* oldest first */
    struct exchange *uploader;
};

static void set_deadline(struct exchange *exchange, int seconds)
{
    if (!exchange->refusal)
        evtimer_add(exchange->deadline, &(struct timeval){.tv_sec = seconds});
}

/* For a request that has not been read, to which libevent cannot reply. */
static void refuse_soon(struct exchange *exchange, const char *status_line)
{
    exchange->refusal = status_line;
    event_active(exchange->deadline, EV_TIMEOUT, 0);
}

static void keep_head(struct exchange *exchange, struct evbuffer *buffer, size_t added)
{
    byte_vector *head = &exchange->head;
    size_t wanted = MIN(added, LARGEST_HEADERS - head->count);
    struct evbuffer_ptr start;
    if (!wanted ||
        evbuffer_ptr_set(buffer, &start, evbuffer_get_length(buffer) - added, EVBUFFER_PTR_SET) < 0)
        return;
    vector_resize(head, head->count + wanted);
    evbuffer_copyout_from(buffer, &start, head->items + head->count - wanted, wanted);
}

/* libevent 2.1 shows no header until the body has arrived too. */
static bool may_upload(const struct exchange *exchange)
{
    static const char name[] = "Authorization:";
    AUTO_FREE char *head = must_format("%.*s", (int)exchange->head.count, exchange->head.items);
    const char *credentials = NULL;
    for (char *rest = head, *line; !credentials && (line = strsep(&rest, "\n"));) {
        line[strcspn(line, "\r")] = '\0';
        if (strncasecmp(line, name, strlen(name)) == 0)
            credentials = line + strlen(name) + strspn(line + strlen(name), " \t");
    }
    return access_takes_credentials(exchange->http->access, credentials);
}

static void count_received(struct evbuffer *buffer, const struct evbuffer_cb_info *change,
                           void *context)
{
    struct exchange *exchange = context;
    struct http *http = exchange->http;
    keep_head(exchange, buffer, change->n_added);
    exchange->received += change->n_added;
    if (exchange->received <= LARGEST_SMALL_REQUEST || exchange->request || exchange->refusal)
        return;
    if (exchange->received > HTTP_LARGEST_BODY + LARGEST_SMALL_REQUEST) {
        refuse_soon(exchange, "413 The request is too large");
    } else if (http->uploader != exchange && !may_upload(exchange)) {
        refuse_soon(exchange, "401 An upload needs the token");
    } else if (!http->uploader) {
        http->uploader = exchange;
        set_deadline(exchange, TRANSFER_SECONDS);
    } else if (http->uploader != exchange) {
        refuse_soon(exchange, "503 Another upload is under way");
    }
}

static void forget(__attribute__((unused)) struct evhttp_connection *connection, void *context)
{
    struct exchange *exchange = context;
    struct http *http = exchange->http;
    if (exchange->abandon)
        exchange->abandon(exchange->context);
    for (size_t i = 0; i < http->exchanges.count; i++)
        if (http->exchanges.items[i] == exchange)
            vector_remove(&http->exchanges, i, 1);
    if (http->uploader == exchange)
        http->uploader = NULL;
    evbuffer_remove_cb(bufferevent_get_input(exchange->stream), count_received, exchange);
    bufferevent_decref(exchange->stream);
    event_free(exchange->deadline);
    if (exchange->departure)
        event_free(exchange->departure);
    vector_deinit(&exchange->head);
    free(exchange);
}

static void drop(struct exchange *exchange, const char *status_line)
{
    if (!exchange->request) {
        AUTO_FREE char *reply = must_format(
            "HTTP/1.1 %s\r\nContent-Type: text/plain\r\nX-Go-Pprof: 1\r\nConnection: close\r\n"
            "%sContent-Length: %zu\r\n\r\n%s\n",
            status_line,
            strncmp(status_line, "401", 3) ? "" : "WWW-Authenticate: " ACCESS_CHALLENGE "\r\n",
            strlen(status_line) + 1, status_line);
        send(bufferevent_getfd(exchange->stream), reply, strlen(reply),
             MSG_DONTWAIT | MSG_NOSIGNAL);
    }
    evhttp_connection_free(exchange->connection);
}

/* The connection that has been silent for longest goes, so that idlers cannot lock others out. */
static void make_room(struct http *http)
{
    if (http->exchanges.count <= MOST_CONNECTIONS)
        return;
    vector_for_each(each, &http->exchanges) {
        if ((*each)->connection && !(*each)->request && *each != http->uploader) {
            drop(*each, "503 Too many connections");
            return;
        }
    }
}

/*
 * libevent 2.1 does not announce a connection. It asks for a bufferevent and makes the connection
 * that bufferevent's callback argument, which can be read once the present callback has returned.
 */
static void adopt(struct exchange *exchange)
{
    void *connection = NULL;
    bufferevent_getcb(exchange->stream, NULL, NULL, NULL, &connection);
    if (!connection) {
        forget(NULL, exchange);
        return;
    }
    exchange->connection = connection;
    evhttp_connection_set_closecb(connection, forget, exchange);
    set_deadline(exchange, REQUEST_SECONDS);
    make_room(exchange->http);
}

static void reach_deadline(__attribute__((unused)) int descriptor,
                           __attribute__((unused)) short events, void *context)
{
    struct exchange *exchange = context;
    if (exchange->connection)
        drop(exchange, exchange->refusal ?: "408 The request took too long");
    else
        adopt(exchange);
}

static struct bufferevent *create_stream(struct event_base *base, void *context)
{
    struct exchange *exchange = must_calloc(1, sizeof(*exchange));
    exchange->http = context;
    exchange->stream = bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE);
    exchange->deadline = evtimer_new(base, reach_deadline, exchange);
    if (!exchange->stream || !exchange->deadline)
        abort();
    bufferevent_incref(exchange->stream);
    evbuffer_add_cb(bufferevent_get_input(exchange->stream), count_received, exchange);
    event_active(exchange->deadline, EV_TIMEOUT, 0);
    vector_push(&exchange->http->exchanges, exchange);
    return exchange->stream;
}

static void take_request(struct evhttp_request *request, void *context)
{
    struct http *http = context;
    struct exchange *exchange = NULL;
    vector_for_each(each, &http->exchanges)
        if ((*each)->connection == evhttp_request_get_connection(request))
            exchange = *each;
    /* Some requests, such as a proxy's, are kept alive whatever the reply says. */
    if (!exchange || exchange->request) {
        evhttp_send_error(request, HTTP_BADREQUEST, NULL);
        return;
    }
    exchange->request = request;
    exchange->refusal = NULL;
    evtimer_del(exchange->deadline);
    http->handler(http->context, exchange);
}

struct http *http_create(struct event_base *base, int listener, http_handler *handler,
                         const struct access *access, void *context)
{
    struct http *http = must_calloc(1, sizeof(*http));
    *http = (struct http){base, evhttp_new(base), handler, access, .context = context};
    if (!http->server || evhttp_accept_socket(http->server, listener) < 0) {
        http_destroy(http);
        return NULL;
    }
    evhttp_set_bevcb(http->server, create_stream, http);
    evhttp_set_gencb(http->server, take_request, http);
    evhttp_set_allowed_methods(http->server, EVHTTP_REQ_GET | EVHTTP_REQ_POST | EVHTTP_REQ_HEAD |
                                                 EVHTTP_REQ_PUT | EVHTTP_REQ_DELETE |
                                                 EVHTTP_REQ_OPTIONS);
    evhttp_set_max_headers_size(http->server, LARGEST_HEADERS);
    evhttp_set_max_body_size(http->server, HTTP_LARGEST_BODY);
    evhttp_set_timeout(http->server, STALL_SECONDS);
    return http;
}

void http_destroy(struct http *http)
{
    if (!http)
        return;
    if (http->server)
        evhttp_free(http->server);
    vector_deinit(&http->exchanges);
    free(http);
}

size_t http_connection_count(const struct http *http)
{
    return http->exchanges.count;
}

bool http_is_backed_up(const struct http *http)
{
    size_t unsent = 0;
    vector_for_each(each, &http->exchanges)
        unsent += (*each)->reply_size;
    return unsent > MOST_UNSENT_BYTES;
}

struct evhttp_request *exchange_request(const struct exchange *exchange)
{
    return exchange->request;
}

/* libevent stops reading while a request waits, and would not notice. */
static void look_for_departure(int socket, __attribute__((unused)) short events, void *context)
{
    struct exchange *exchange = context;
    char ignored[4096];
    ssize_t size = recv(socket, ignored, sizeof(ignored), MSG_DONTWAIT);
    if (size == 0 || size == sizeof(ignored) || (size < 0 && errno != EAGAIN))
        evhttp_connection_free(exchange->connection);
}

void exchange_defer(struct exchange *exchange, void (*abandon)(void *context), void *context)
{
    exchange->abandon = abandon;
    exchange->context = context;
    exchange->departure = event_new(exchange->http->base, bufferevent_getfd(exchange->stream),
                                    EV_READ | EV_PERSIST, look_for_departure, exchange);
    if (exchange->departure)
        event_add(exchange->departure, NULL);
}

void exchange_add_header(struct exchange *exchange, const char *name, const char *value)
{
    evhttp_add_header(evhttp_request_get_output_headers(exchange->request), name, value);
}

void exchange_reply(struct exchange *exchange, int status, const char *type, struct evbuffer *body)
{
    static const char *const always[][2] = {
        {"Connection", "close"},
        {"Cache-Control", "no-store"},
        {"X-Content-Type-Options", "nosniff"},
        {"Cross-Origin-Resource-Policy", "same-origin"},
        {"Content-Security-Policy", ASSETS_POLICY "; frame-ancestors 'none'"},
    };
    exchange->abandon = NULL;
    if (exchange->departure)
        event_del(exchange->departure);
    for (size_t i = 0; i < ARRAY_COUNT(always); i++)
        exchange_add_header(exchange, always[i][0], always[i][1]);
    exchange_add_header(exchange, "Content-Type", type);
    /* libevent would send it. */
    if (evhttp_request_get_command(exchange->request) == EVHTTP_REQ_HEAD)
        evbuffer_drain(body, evbuffer_get_length(body));
    exchange->reply_size = evbuffer_get_length(body);
    set_deadline(exchange, TRANSFER_SECONDS);
    evhttp_send_reply(exchange->request, status, NULL, body);
}

void exchange_reply_line(struct exchange *exchange, int status, const char *format, ...)
{
    char line[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof(line), format, arguments);
    va_end(arguments);
    struct evbuffer *body = evhttp_request_get_output_buffer(exchange->request);
    evbuffer_add_printf(body, "%s\n", text_make_printable(line));
    /* pprof shows an error's text only when it sees this. */
    if (status != HTTP_OK)
        exchange_add_header(exchange, "X-Go-Pprof", "1");
    exchange_reply(exchange, status, "text/plain; charset=utf-8", body);
}
