#include "serve/web/routes.h"

#include <ctype.h>
#include <errno.h>
#include <sys/param.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/text.h"
#include "serve/web/home_assets.h"
#include "serve/web/tasks.h"
#include "views/json.h"

#define PPROF_FOLDER "/debug/pprof/"
/* The sampler reports every 10 s, but may spend long over a large binary's debug data. */
#define LONGEST_SILENCE (120 * SECOND)

static uint64_t identify_client(struct evhttp_request *request)
{
    char *address = "";
    evhttp_connection_get_peer(evhttp_request_get_connection(request), &address, &(ev_uint16_t){0});
    AUTO_FREE char *identity = must_format(
        "%s %s %s", address, evhttp_request_get_uri(request),
        evhttp_find_header(evhttp_request_get_input_headers(request), "User-Agent") ?: "");
    return hash_bytes(identity, strlen(identity));
}

static void name_download(struct job *job)
{
    const char *name = query_text(&job->query, "name");
    snprintf(job->file_name, sizeof(job->file_name), *name ? "%.*s.pb.gz" : "profile",
             RECORDING_NAME_SIZE - 1, name);
    for (char *at = text_make_printable(job->file_name); *at; at++)
        if (isascii(*at) && !isalnum((unsigned char)*at) && !strchr("-._", *at))
            *at = '-';
}

static void get_profile(struct web *web, struct exchange *exchange)
{
    struct job *job = job_create(web, exchange);
    if (!job)
        return;
    name_download(job);
    if (moment_range_is_given(job->query.range)) {
        job_begin(job, &range_task, 0);
        return;
    }
    int64_t length = (job->query.seconds ?: DEFAULT_SECONDS) * SECOND;
    job->client = identify_client(exchange_request(exchange));
    job->window = (struct stretch){windows_open(&web->windows, job->client, job->query.now),
                                   job->query.now + length};
    job_begin(job, &scrape_task, length);
}

/* pprof asks here about addresses that have no name, and gives up unless it is answered. */
static void get_symbols(__attribute__((unused)) struct web *web, struct exchange *exchange)
{
    exchange_reply_line(exchange, HTTP_OK, "num_symbols: 1");
}

static void get_profile_list(__attribute__((unused)) struct web *web, struct exchange *exchange)
{
    exchange_reply_line(exchange, HTTP_OK,
                        PPROF_FOLDER
                        "profile takes seconds, or from and "
                        "to, and pid, comm, process, service and cgroup. For a Go process there "
                        "are also heap, allocs, goroutine, block and mutex, which take its pid.");
}

static const char *path_of(struct exchange *exchange)
{
    return evhttp_uri_get_path(evhttp_request_get_evhttp_uri(exchange_request(exchange))) ?: "";
}

static void get_go_profile(struct web *web, struct exchange *exchange)
{
    if (!go_profiles_get(web, exchange, path_of(exchange) + strlen(PPROF_FOLDER)))
        exchange_reply_line(exchange, HTTP_NOTFOUND,
                            "Unknown profile: " PPROF_FOLDER " lists those that there are");
}

static void get_health(struct web *web, struct exchange *exchange)
{
    int64_t silence = clock_read(CLOCK_MONOTONIC) - web->heard_at;
    if (silence > LONGEST_SILENCE)
        exchange_reply_line(exchange, HTTP_SERVUNAVAIL, "the sampler has been silent for %lld s",
                            silence / SECOND);
    else if (web->status.history_problem[0])
        exchange_reply_line(exchange, HTTP_OK, "sampling, but history is not being saved: %s",
                            web->status.history_problem);
    else
        exchange_reply_line(exchange, HTTP_OK, "ok");
}

static void reply_with(const struct web *web, struct exchange *exchange, const char *type,
                       void (*write)(const struct web *web, FILE *stream))
{
    AUTO_FREE char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    if (stream)
        write(web, stream);
    struct evbuffer *body = evhttp_request_get_output_buffer(exchange_request(exchange));
    if (stream && fclose(stream) == 0 && evbuffer_add(body, text, size) == 0)
        exchange_reply(exchange, HTTP_OK, type, body);
    else
        exchange_reply_line(exchange, HTTP_INTERNAL, "out of memory");
}

static void write_home(__attribute__((unused)) const struct web *web, FILE *stream)
{
    assets_begin_page(home_assets, stream);
    assets_end_page(stream);
}

static void get_home(struct web *web, struct exchange *exchange)
{
    reply_with(web, exchange, "text/html; charset=utf-8", write_home);
}

/* The State of home/api.js. */
static void write_state(const struct web *web, FILE *stream)
{
    struct utsname machine = {.nodename = ""};
    uname(&machine);
    fputs("{\"host\":", stream);
    json_write_string(stream, machine.nodename);
    fputs(",\"sampleType\":", stream);
    json_write_string(stream, web->status.sample_type);
    fputs(",\"problem\":", stream);
    json_write_string(stream, web->status.history_problem);
    int64_t silence = web->waiting_since ? clock_read(CLOCK_MONOTONIC) - web->waiting_since : 0;
    fprintf(stream, ",\"silence\":%lld", silence / MILLISECOND);
    fprintf(stream, ",\"now\":%lld,\"rate\":%u,\"onDisk\":%s,\"largestUpload\":%d,\"recordings\":",
            clock_read(CLOCK_REALTIME) / MILLISECOND, web->options->rate,
            web->options->has_directory ? "true" : "false", HTTP_LARGEST_BODY);
    recordings_write_json(&web->recordings, stream);
    fputs("}\n", stream);
}

static void get_state(struct web *web, struct exchange *exchange)
{
    /* The next request for the state learns whether this was answered. */
    if (!web->waiting_since)
        web_ask_sampler(web, REQUEST_STATUS);
    reply_with(web, exchange, "application/json", write_state);
}

static int change_recordings(struct recordings *recordings, const struct query *query,
                             struct error *error)
{
    const char *action = query_text(query, "action");
    int64_t now = query->now / MILLISECOND;
    if (strcmp(action, "start") == 0) {
        int result = recordings_start(recordings, query_text(query, "name"), now, error);
        return result == 0 ? HTTP_OK : result == -EBUSY ? HTTP_CONFLICT : HTTP_BADREQUEST;
    }
    bool hides = strcmp(action, "hide") == 0;
    bool stops = strcmp(action, "stop") == 0;
    if (!hides && !stops && strcmp(action, "show") != 0)
        return error_set(error, HTTP_BADREQUEST, "action must be start, stop, hide or show");
    struct named_range *recording =
        recordings_find(recordings, strtoll(query_text(query, "id"), NULL, 10));
    if (!recording)
        return error_set(error, HTTP_NOTFOUND, "there is no recording with that id");
    if (stops || hides)
        recording->end = recording->end ?: MAX(now, recording->start + 1);
    if (!stops)
        recording->is_hidden = hides;
    return HTTP_OK;
}

static void post_recordings(struct web *web, struct exchange *exchange)
{
    CLEANUP(query_deinit) struct query query;
    struct error error;
    int status = query_init(&query, exchange_request(exchange), &error) < 0
                     ? HTTP_BADREQUEST
                     : change_recordings(&web->recordings, &query, &error);
    if (status != HTTP_OK) {
        exchange_reply_line(exchange, status, "%s", error.message);
        return;
    }
    web_ask_sampler(web, REQUEST_SAVE_RECORDINGS);
    get_state(web, exchange);
}

#define GET (EVHTTP_REQ_GET | EVHTTP_REQ_HEAD)
#define POST EVHTTP_REQ_POST

/* Each has a handler, or else is a plain job. */
static const struct route {
    const char *path;
    unsigned methods;
    void (*handle)(struct web *web, struct exchange *exchange);
    const struct task *task;
} routes[] = {
    {PPROF_FOLDER "profile", GET, get_profile, NULL},
    {PPROF_FOLDER "symbol", GET | POST, get_symbols, NULL},
    {PPROF_FOLDER, GET, get_profile_list, NULL},
    {"/healthz", GET, get_health, NULL},
    {"/metrics", GET, NULL, &metrics_task},
    {"/", GET, get_home, NULL},
    {"/view", GET, NULL, &view_task},
    {"/open", POST, NULL, &upload_task},
    {"/api/activity", GET, NULL, &activity_task},
    {"/api/state", GET, get_state, NULL},
    {"/api/recordings", POST, post_recordings, NULL},
    {"/api/go/processes", GET, go_profiles_list, NULL},
    {"/api/go/profiles", POST, go_profiles_take, NULL},
    {"/go/view", GET, go_profiles_view, NULL},
    {"/go/download", GET, go_profiles_download, NULL},
};

static const struct route *find_route(const char *path)
{
    for (size_t i = 0; i < ARRAY_COUNT(routes); i++)
        if (strcmp(path, routes[i].path) == 0)
            return &routes[i];
    return NULL;
}

static void follow(const struct route *route, struct web *web, struct exchange *exchange)
{
    struct job *job;
    if (!(evhttp_request_get_command(exchange_request(exchange)) & route->methods)) {
        const char *allowed = route->methods & GET ? "GET" : "POST";
        exchange_add_header(exchange, "Allow", allowed);
        exchange_reply_line(exchange, HTTP_BADMETHOD, "%s takes %s", route->path, allowed);
    } else if (route->handle) {
        route->handle(web, exchange);
    } else if ((job = job_create(web, exchange))) {
        job_begin(job, route->task, 0);
    }
}

void routes_handle(void *context, struct exchange *exchange)
{
    struct web *web = context;
    struct evhttp_request *request = exchange_request(exchange);
    const char *path = path_of(exchange);
    const struct route *route = find_route(path);
    /* An orchestrator's probe has no way to read a secret. */
    bool needs_token = !route || route->handle != get_health;
    struct error error;
    int refusal = access_check(&web->options->access, request, needs_token, &error);
    if (refusal == HTTP_UNAUTHORIZED)
        exchange_add_header(exchange, "WWW-Authenticate", ACCESS_CHALLENGE);
    if (refusal)
        exchange_reply_line(exchange, refusal, "%s", error.message);
    else if (route)
        follow(route, web, exchange);
    else if (starts_with(path, PPROF_FOLDER))
        follow(&(struct route){path, GET, get_go_profile, NULL}, web, exchange);
    else
        exchange_reply_line(exchange, HTTP_NOTFOUND, "there is no such page; start at /");
}
