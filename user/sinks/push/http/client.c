#include "sinks/push/http/client.h"

#include <arpa/inet.h>
#include <errno.h>
#include <event2/buffer.h>
#include <event2/dns.h>
#include <event2/event.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/duration.h"

enum {
    LARGEST_ANSWER = 1 << 20,
    IDLE_SECONDS = 120,
};

struct address {
    char text[INET6_ADDRSTRLEN];
};

/* One request, from finding the host to the answer. */
struct exchange {
    struct http_client *client;
    const struct http_message *message;
    struct http_answer *answer;
    VECTOR(struct address) addresses;
    int lookup_result;
    bool is_done; /* with the present step */
    bool is_late;
    bool had_connected;
    enum evhttp_request_error failure;
};

static void set_flag(__attribute__((unused)) int descriptor, __attribute__((unused)) short events,
                     void *flag)
{
    *(bool *)flag = true;
}

void http_client_pause(struct http_client *client, int64_t duration)
{
    bool is_over = false;
    struct timeval time = timeval_of(MAX(duration, 0));
    if (event_base_once(client->base, -1, EV_TIMEOUT, set_flag, &is_over, &time) == 0)
        while (!is_over)
            event_base_loop(client->base, EVLOOP_ONCE);
}

static void finish_step(struct exchange *exchange)
{
    while (!exchange->is_done && !exchange->is_late)
        event_base_loop(exchange->client->base, EVLOOP_ONCE);
}

static void take_addresses(int result, struct evutil_addrinfo *list, void *context)
{
    struct exchange *exchange = context;
    exchange->lookup_result = result;
    exchange->is_done = true;
    for (const struct evutil_addrinfo *item = list; item; item = item->ai_next) {
        struct address address;
        const void *bytes = &((const struct sockaddr_in *)item->ai_addr)->sin_addr;
        if (item->ai_family == AF_INET6)
            bytes = &((const struct sockaddr_in6 *)item->ai_addr)->sin6_addr;
        if (inet_ntop(item->ai_family, bytes, address.text, sizeof(address.text)))
            vector_push(&exchange->addresses, address);
    }
    if (list)
        evutil_freeaddrinfo(list);
}

/* libevent's resolver, because the C library's cannot be linked statically or given a deadline. */
static int look_up(struct exchange *exchange, struct error *error)
{
    struct http_client *client = exchange->client;
    if (!client->resolver && !(client->resolver = evdns_base_new(client->base, 0)))
        return error_set(error, -ENOMEM, "cannot start a resolver");
    /* The files may have changed, as they do while a host starts. */
    evdns_base_clear_nameservers_and_suspend(client->resolver);
    evdns_base_clear_host_addresses(client->resolver);
    evdns_base_search_clear(client->resolver);
    evdns_base_resolv_conf_parse(client->resolver, DNS_OPTIONS_ALL, "/etc/resolv.conf");
    evdns_base_set_option(client->resolver, "randomize-case:", "0");
    evdns_base_resume(client->resolver);

    const struct evutil_addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_protocol = IPPROTO_TCP};
    struct evdns_getaddrinfo_request *lookup = evdns_getaddrinfo(
        client->resolver, client->url->host, NULL, &hints, take_addresses, exchange);
    finish_step(exchange);
    if (!exchange->is_done)
        evdns_getaddrinfo_cancel(lookup);
    while (!exchange->is_done)
        event_base_loop(client->base, EVLOOP_ONCE);
    if (exchange->addresses.count)
        return 0;
    return error_set(error, -EHOSTUNREACH, "cannot find the address of %s: %s", client->url->host,
                     exchange->is_late ? "no name server answered"
                     : exchange->lookup_result == EVUTIL_EAI_NONAME
                         ? "there is no such name"
                         : evutil_gai_strerror(exchange->lookup_result));
}

static void note_close(__attribute__((unused)) struct evhttp_connection *connection, void *client)
{
    ((struct http_client *)client)->is_closed = true;
}

static void disconnect(struct http_client *client)
{
    if (client->connection)
        evhttp_connection_free(TAKE(client->connection, NULL));
    client->is_closed = false;
}

static int prepare_connection(struct http_client *client, const char *address, struct error *error)
{
    struct bufferevent *stream = NULL;
    if (client->tls && !(stream = tls_open(client->tls, client->base, client->url->host)))
        return error_set(error, -ENOMEM, "cannot start TLS");
    client->connection = evhttp_connection_base_bufferevent_new(client->base, client->resolver,
                                                                stream, address, client->url->port);
    if (!client->connection)
        return error_set(error, -ENOMEM, "cannot make a connection");
    struct timeval idle = timeval_of(client->timeout + IDLE_SECONDS * SECOND);
    evhttp_connection_set_timeout_tv(client->connection, &idle);
    evhttp_connection_set_max_headers_size(client->connection, LARGEST_ANSWER);
    evhttp_connection_set_max_body_size(client->connection, LARGEST_ANSWER);
    evhttp_connection_set_closecb(client->connection, note_close, client);
    /* A store may refuse a request, and close, before it has read all of it. */
    evhttp_connection_set_flags(client->connection, EVHTTP_CON_READ_ON_WRITE_ERROR);
    return 0;
}

/* Seconds, or a date. */
static int64_t parse_retry_after(const char *text)
{
    int64_t wait = 0;
    struct tm date = {0};
    if (!text || duration_parse(text, &wait) == 0)
        return wait;
    if (!strptime(text, "%a, %d %b %Y %H:%M:%S GMT", &date))
        return 0;
    time_t seconds = timegm(&date) - time(NULL);
    return MIN(MAX(seconds, 0), INT32_MAX) * SECOND;
}

static void take_answer(struct evhttp_request *request, void *context)
{
    struct exchange *exchange = context;
    struct http_answer *answer = exchange->answer;
    exchange->is_done = true;
    if (!request || !(answer->status = evhttp_request_get_response_code(request)))
        return;
    answer->retry_after = parse_retry_after(
        evhttp_find_header(evhttp_request_get_input_headers(request), "Retry-After"));
    struct evbuffer *body = evhttp_request_get_input_buffer(request);
    vector_resize(&answer->body, evbuffer_get_length(body) + 1);
    evbuffer_remove(body, answer->body.items, --answer->body.count);
}

static void note_failure(enum evhttp_request_error failure, void *context)
{
    struct exchange *exchange = context;
    exchange->had_connected = true;
    exchange->failure = failure;
}

static struct evhttp_request *make_request(struct exchange *exchange)
{
    const struct http_client *client = exchange->client;
    const struct http_message *message = exchange->message;
    struct evhttp_request *request = evhttp_request_new(take_answer, exchange);
    if (!request)
        return NULL;
    evhttp_request_set_error_cb(request, note_failure);
    const char *const headers[][2] = {
        {"Host", client->url->authority},
        {"User-Agent", "bpfprof/" BPFPROF_VERSION},
        {"Content-Type", message->content_type},
        {"Content-Encoding", message->is_gzipped ? "gzip" : NULL},
        {"Authorization", client->credentials.authorization},
        {"X-Scope-OrgID", client->tenant},
    };
    for (size_t i = 0; i < ARRAY_COUNT(headers); i++)
        if (headers[i][1])
            evhttp_add_header(evhttp_request_get_output_headers(request), headers[i][0],
                              headers[i][1]);
    evbuffer_add(evhttp_request_get_output_buffer(request), message->body.data, message->body.size);
    return request;
}

static int explain(const struct exchange *exchange, struct error *error)
{
    const struct http_client *client = exchange->client;
    if (!exchange->is_done)
        return error_set(error, -ETIMEDOUT, "no answer within %gs (--push-timeout)",
                         (double)client->timeout / SECOND);
    if (client->tls &&
        tls_explain(client->tls, evhttp_connection_get_bufferevent(client->connection), error))
        return -EPROTO;
    if (!client->is_closed && !exchange->had_connected)
        return error_set(error, -ECONNREFUSED, "cannot connect");
    if (exchange->failure == EVREQ_HTTP_INVALID_HEADER ||
        exchange->failure == EVREQ_HTTP_DATA_TOO_LONG)
        return error_set(error, -EPROTO, "its answer is not HTTP/1, or is too long");
    return error_set(error, -ECONNRESET, "the connection was closed before an answer came");
}

static int send_request(struct exchange *exchange, struct error *error)
{
    struct http_client *client = exchange->client;
    exchange->is_done = exchange->had_connected = false;
    struct evhttp_request *request = make_request(exchange);
    if (!request ||
        evhttp_make_request(client->connection, request, EVHTTP_REQ_POST, client->url->target) < 0)
        exchange->is_done = true;
    finish_step(exchange);
    if (exchange->answer->status)
        return 0;
    int result = explain(exchange, error);
    disconnect(client);
    return result;
}

static int connect_and_send(struct exchange *exchange, struct error *error)
{
    struct http_client *client = exchange->client;
    int result = look_up(exchange, error);
    for (size_t tried = 0; tried < exchange->addresses.count; tried++) {
        size_t chosen = client->first_address % exchange->addresses.count;
        result = prepare_connection(client, exchange->addresses.items[chosen].text, error)
                     ?: send_request(exchange, error);
        client->first_address += result < 0;
        /* After any other failure the request may have arrived. */
        if (result != -ECONNREFUSED)
            break;
    }
    return result;
}

int http_client_post(struct http_client *client, const struct http_message *message,
                     struct http_answer *answer, struct error *error)
{
    *answer = (struct http_answer){0};
    struct exchange exchange = {.client = client, .message = message, .answer = answer};
    /* Hears of a connection that was closed while the caller was busy. */
    event_base_loop(client->base, EVLOOP_NONBLOCK);
    if (client->is_closed)
        disconnect(client);
    struct event *deadline = evtimer_new(client->base, set_flag, &exchange.is_late);
    if (!deadline)
        return error_set(error, -ENOMEM, "cannot make a timer");
    struct timeval timeout = timeval_of(client->timeout);
    evtimer_add(deadline, &timeout);
    int result =
        client->connection ? send_request(&exchange, error) : connect_and_send(&exchange, error);
    event_free(deadline);
    vector_deinit(&exchange.addresses);
    return result;
}

void http_answer_deinit(struct http_answer *answer)
{
    vector_deinit(&answer->body);
}

void http_client_deinit(struct http_client *client)
{
    disconnect(client);
    if (client->resolver)
        evdns_base_free(client->resolver, 0);
    tls_destroy(client->tls);
    credentials_deinit(&client->credentials);
}
