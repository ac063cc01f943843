#include "serve/web/go_profiles.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>

#include "base/file.h"
#include "profile/formats/pprof.h"
#include "serve/web/tasks.h"
#include "sources/go/served.h"
#include "views/html/html.h"
#include "views/json.h"

enum {
    MOST_KEPT = 20,
    MOST_KEPT_BYTES = 16 << 20,
};

struct awaited_inspection {
    struct web *web;
    struct exchange *exchange;
    struct inspection_request request;
    bool is_to_be_kept;
};

static int send_request(const struct web *web, struct inspection_request request)
{
    return link_send(web->link.inspector_socket, &request, sizeof(request), -1);
}

static void forget(struct awaited_inspection *awaited)
{
    struct go_profiles *profiles = &awaited->web->go_profiles;
    for (size_t i = 0; i < profiles->awaited.count; i++)
        if (profiles->awaited.items[i] == awaited)
            vector_remove(&profiles->awaited, i, 1);
    free(awaited);
}

static void abandon(void *context)
{
    struct awaited_inspection *awaited = context;
    send_request(awaited->web,
                 (struct inspection_request){INSPECT_CANCEL, .serial = awaited->request.serial});
    forget(awaited);
}

static void refuse_for_now(struct exchange *exchange, const char *message)
{
    exchange_add_header(exchange, "Retry-After", "5");
    exchange_reply_line(exchange, HTTP_SERVUNAVAIL, "%s", message);
}

static void ask(struct web *web, struct exchange *exchange, struct inspection_request request,
                bool is_to_be_kept)
{
    request.serial = ++web->last_serial;
    if (send_request(web, request) < 0) {
        refuse_for_now(exchange, "the sampler is busy; try again");
        return;
    }
    struct awaited_inspection *awaited = must_calloc(1, sizeof(*awaited));
    *awaited = (struct awaited_inspection){web, exchange, request, is_to_be_kept};
    vector_push(&web->go_profiles.awaited, awaited);
    exchange_defer(exchange, abandon, awaited);
}

static const struct served_profile *find_served(const char *name)
{
    for (size_t i = 0; i < GO_SERVED_PROFILE_COUNT; i++)
        if (strcmp(name, go_served_profiles[i].name) == 0)
            return &go_served_profiles[i];
    return NULL;
}

/* Returns an HTTP status. */
static int check(const struct query *query, const struct served_profile *served,
                 struct error *error)
{
    if (!served)
        return error_set(error, HTTP_BADREQUEST,
                         "profile must be heap, allocs, goroutine, block or mutex");
    /* A scraper that asks every target for all of Go's profiles takes this status quietly. */
    if (!query->pids.count)
        return error_set(error, HTTP_NOTFOUND,
                         "Unknown profile: %s is of one Go process, so give ?pid=", served->name);
    if (query->pids.count > 1)
        return error_set(error, HTTP_BADREQUEST, "%s is of one process; give one pid",
                         served->name);
    if (moment_range_is_given(query->range))
        return error_set(error, HTTP_BADREQUEST, "%s has no history, so leave out from and to",
                         served->name);
    if (query->seconds && !served->over_time)
        return error_set(error, HTTP_BADREQUEST, "%s is a snapshot, so leave out seconds",
                         served->name);
    if (strtol(query_text(query, "debug"), NULL, 10))
        return error_set(
            error, HTTP_BADREQUEST,
            "there is no text form; leave out debug, and give the file to 'bpfprof report'");
    return HTTP_OK;
}

/* Without `served`, the request names the profile, and it is kept. */
static void ask_for_profile(struct web *web, struct exchange *exchange,
                            const struct served_profile *served)
{
    CLEANUP(query_deinit) struct query query;
    struct error error;
    bool is_to_be_kept = !served;
    int result = query_init(&query, exchange_request(exchange), &error);
    served = served ?: find_served(query_text(&query, "profile"));
    int status = result < 0 ? HTTP_BADREQUEST : check(&query, served, &error);
    if (status != HTTP_OK) {
        exchange_reply_line(exchange, status, "%s", error.message);
        return;
    }
    const struct inspection_request request = {
        INSPECT_PROFILE, .profile = served - go_served_profiles, .pid = query.pids.items[0],
        .seconds = query.seconds || served->snapshot ? query.seconds : DEFAULT_SECONDS};
    ask(web, exchange, request, is_to_be_kept);
}

bool go_profiles_get(struct web *web, struct exchange *exchange, const char *name)
{
    const struct served_profile *served = find_served(name);
    if (served)
        ask_for_profile(web, exchange, served);
    return served;
}

void go_profiles_take(struct web *web, struct exchange *exchange)
{
    ask_for_profile(web, exchange, NULL);
}

void go_profiles_list(struct web *web, struct exchange *exchange)
{
    ask(web, exchange, (struct inspection_request){.kind = INSPECT_LIST}, false);
}

static const char *name_of(const struct inspection_request *request)
{
    return go_served_profiles[request->profile].name;
}

/* The list of KeptProfile of home/go.js, newest first. */
static void write_kept(const struct go_profiles *profiles, FILE *stream)
{
    fputc('[', stream);
    for (size_t i = profiles->kept.count; i-- > 0;) {
        const struct kept_profile *kept = &profiles->kept.items[i];
        fprintf(stream,
                "{\"time\":%" PRId64 ",\"profile\":\"%s\",\"pid\":%" PRIu64 ",\"seconds\":%" PRIu64
                ",\"name\":",
                kept->time, name_of(&kept->request), kept->request.pid, kept->request.seconds);
        json_write_string(stream, kept->process);
        fputs(i ? "}," : "}", stream);
    }
    fputc(']', stream);
}

static void keep(struct go_profiles *profiles, struct kept_profile added)
{
    size_t size = added.bytes.count;
    vector_for_each(kept, &profiles->kept) {
        size += kept->bytes.count;
        added.time = MAX(added.time, kept->time + 1);
    }
    while (profiles->kept.count >= MOST_KEPT || size > MOST_KEPT_BYTES) {
        struct kept_profile *oldest = &profiles->kept.items[0];
        size -= oldest->bytes.count;
        free(oldest->process);
        vector_deinit(&oldest->bytes);
        vector_remove(&profiles->kept, 0, 1);
    }
    vector_push(&profiles->kept, added);
}

/* Both of the home page's answers have the kept profiles, and that to a list has the processes. */
static void reply_with_json(const struct awaited_inspection *awaited, struct span processes)
{
    AUTO_VECTOR byte_vector text = {0};
    FILE *stream = file_open_vector(&text);
    fputs("{\"profiles\":", stream);
    write_kept(&awaited->web->go_profiles, stream);
    if (processes.size)
        fprintf(stream, ",\"processes\":%.*s", (int)processes.size, processes.data);
    fputs("}\n", stream);
    fclose(stream);
    struct evbuffer *body = evhttp_request_get_output_buffer(exchange_request(awaited->exchange));
    evbuffer_add(body, text.items, text.count);
    exchange_reply(awaited->exchange, HTTP_OK, "application/json", body);
}

static void reply(const struct awaited_inspection *awaited, const struct inspection_answer *answer,
                  int file)
{
    struct exchange *exchange = awaited->exchange;
    AUTO_VECTOR byte_vector bytes = {0};
    if (answer->result == -EBUSY) {
        refuse_for_now(exchange, answer->error.message);
    } else if (answer->result < 0) {
        exchange_reply_line(exchange, answer->result == -ESRCH ? HTTP_NOTFOUND : HTTP_UNPROCESSABLE,
                            "%s", answer->error.message);
    } else if (lseek(file, 0, SEEK_SET) < 0 || file_read_all(file, MOST_KEPT_BYTES, &bytes) < 0) {
        exchange_reply_line(exchange, HTTP_INTERNAL,
                            "the answer is too large; use 'bpfprof record'");
    } else if (awaited->request.kind == INSPECT_LIST) {
        reply_with_json(awaited, (struct span){bytes.items, bytes.count});
    } else if (awaited->is_to_be_kept) {
        keep(&awaited->web->go_profiles,
             (struct kept_profile){clock_read(CLOCK_REALTIME) / MILLISECOND, awaited->request,
                                   must_strdup(answer->process), TAKE(bytes, (byte_vector){0})});
        reply_with_json(awaited, (struct span){0});
    } else if (http_is_backed_up(awaited->web->http)) {
        refuse_for_now(exchange, "too many answers have not been read yet; try again");
    } else {
        AUTO_FREE char *disposition =
            must_format("attachment; filename=\"%s\"", name_of(&awaited->request));
        struct evbuffer *body = evhttp_request_get_output_buffer(exchange_request(exchange));
        evbuffer_add(body, bytes.items, bytes.count);
        exchange_add_header(exchange, "Content-Disposition", disposition);
        exchange_reply(exchange, HTTP_OK, PPROF_TYPE, body);
    }
}

int go_profiles_hear(struct web *web)
{
    struct inspection_answer answer;
    AUTO_CLOSE int file = -1;
    int result = link_receive(web->link.inspector_socket, &answer, sizeof(answer), false, &file);
    for (size_t i = 0; result == 0 && i < web->go_profiles.awaited.count; i++) {
        struct awaited_inspection *awaited = web->go_profiles.awaited.items[i];
        if (awaited->request.serial == answer.serial) {
            reply(awaited, &answer, file);
            forget(awaited);
            break;
        }
    }
    return result;
}

static const struct kept_profile *find_kept(const struct job *job, struct error *error)
{
    vector_for_each(kept, &job->web->go_profiles.kept)
        if (kept->time == strtoll(query_text(&job->query, "id"), NULL, 10))
            return kept;
    error_describe(error, "that profile is not kept: only the last %d are, until the server stops",
                   MOST_KEPT);
    return NULL;
}

static int write_view(const struct job *job, FILE *stream, struct error *error)
{
    const struct kept_profile *kept = find_kept(job, error);
    if (!kept)
        return HTTP_NOTFOUND;
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile);
    AUTO_FREE char *title = must_format("%s of %s (%" PRIu64 ")", name_of(&kept->request),
                                        kept->process, kept->request.pid);
    return pprof_read((struct span){kept->bytes.items, kept->bytes.count}, &profile, error) < 0 ||
                   html_write(&profile, NULL, &(struct html_options){.title = title}, stream) < 0
               ? HTTP_INTERNAL
               : HTTP_OK;
}

static int write_download(const struct job *job, FILE *stream, struct error *error)
{
    const struct kept_profile *kept = find_kept(job, error);
    if (kept)
        fwrite(kept->bytes.items, 1, kept->bytes.count, stream);
    return kept ? HTTP_OK : HTTP_NOTFOUND;
}

void go_profiles_view(struct web *web, struct exchange *exchange)
{
    static const struct task task = {LANE_QUERY, HTML_TYPE, NEEDS_NOTHING, 0, write_view};
    struct job *job = job_create(web, exchange);
    if (job)
        job_begin(job, &task, 0);
}

void go_profiles_download(struct web *web, struct exchange *exchange)
{
    static const struct task task = {LANE_QUERY, PPROF_TYPE, NEEDS_NOTHING, 0, write_download};
    struct job *job = job_create(web, exchange);
    if (!job)
        return;
    const struct kept_profile *kept = find_kept(job, NULL);
    if (kept)
        snprintf(job->file_name, sizeof(job->file_name), "%s-%" PRIu64 ".pb.gz",
                 name_of(&kept->request), kept->request.pid);
    job_begin(job, &task, 0);
}
