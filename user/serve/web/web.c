#include "serve/web/web.h"

#include <errno.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/file.h"
#include "sandbox/confine.h"
#include "serve/web/jobs.h"
#include "serve/web/routes.h"

/* Beside files, memory holds enough for the longest scrape, which then outlasts a full disk. */
#define RECENT_TIME ((MOST_SECONDS + 10) * SECOND)

enum {
    RECENT_BYTES = 4 << 20,
    RECENT_BYTES_WITHOUT_FILES = 12 << 20,
    LARGEST_PIECE = 64 << 20,
    FAREWELL_MICROSECONDS = 50000,
};

uint64_t web_ask_sampler(struct web *web, enum sampler_request_kind kind)
{
    struct sampler_request request = {kind, ++web->last_serial, web->recordings};
    /* If the socket is full, the sampler is busy, and the next status makes it ask again. */
    web->has_unsent_request |= link_send(web->link.socket, &request, sizeof(request), -1) < 0;
    if (kind != REQUEST_SAVE_RECORDINGS && !web->waiting_since)
        web->waiting_since = clock_read(CLOCK_MONOTONIC);
    return request.serial;
}

static void forget_oldest_piece(struct web *web)
{
    web->recent_size -= web->recent.items[0].bytes.size;
    free((void *)web->recent.items[0].bytes.data);
    vector_remove(&web->recent, 0, 1);
}

void web_forget_old_pieces(struct web *web)
{
    const struct web_options *options = web->options;
    bool has_files = options->has_directory;
    /* Until its interval ends, a piece is in no file. */
    int64_t recent_time = MAX(RECENT_TIME, options->interval);
    int64_t kept_time = has_files ? MIN(options->retention, recent_time) : options->retention;
    size_t kept_size =
        has_files ? RECENT_BYTES : MIN(options->size_limit, RECENT_BYTES_WITHOUT_FILES);
    /* Lengths, unlike dates, stay true when the clock is set. */
    int64_t age = 0;
    vector_for_each(piece, &web->recent)
        age += stretch_length(piece->time);
    for (; web->recent.count > 1; forget_oldest_piece(web)) {
        struct stretch oldest = web->recent.items[0].time;
        age -= stretch_length(oldest);
        if ((age < kept_time || oldest.end > jobs_oldest_window(web)) &&
            web->recent_size <= kept_size)
            break;
    }
}

static void keep_piece(struct web *web, int descriptor)
{
    AUTO_VECTOR byte_vector bytes = {0};
    if (lseek(descriptor, 0, SEEK_SET) < 0 || file_read_all(descriptor, LARGEST_PIECE, &bytes) < 0)
        return;
    /* After a gap, memory can no longer stand in for the files. */
    while (web->options->has_directory && web->recent.count &&
           web->recent.items[web->recent.count - 1].time.end != web->status.piece.start)
        forget_oldest_piece(web);
    /* A copy, because the vector has room to spare. */
    uint8_t *kept = memcpy(must_realloc(NULL, bytes.count, 1), bytes.items, bytes.count);
    vector_push(&web->recent, {web->status.piece, .bytes = {kept, bytes.count}});
    web->recent_size += bytes.count;
    web_forget_old_pieces(web);
}

static int take_status(struct web *web, bool waits)
{
    AUTO_CLOSE int piece = -1;
    int result = link_receive(web->link.socket, &web->status, sizeof(web->status), waits, &piece);
    if (result < 0)
        return result;
    web->heard_at = clock_read(CLOCK_MONOTONIC);
    web->waiting_since = 0;
    if (piece >= 0)
        keep_piece(web, piece);
    if (TAKE(web->has_unsent_request, false)) {
        web_ask_sampler(web, REQUEST_SAVE_RECORDINGS);
        web_ask_sampler(web, REQUEST_PIECE);
    }
    return 0;
}

static void hear_sampler(__attribute__((unused)) int socket, __attribute__((unused)) short events,
                         void *context)
{
    struct web *web = context;
    if (take_status(web, false) == -EPIPE)
        event_base_loopbreak(web->base);
    else
        jobs_advance(web);
}

static void hear_inspector(__attribute__((unused)) int socket, __attribute__((unused)) short events,
                           void *context)
{
    struct web *web = context;
    if (go_profiles_hear(web) == -EPIPE)
        event_base_loopbreak(web->base);
}

static void hear_worker_exit(__attribute__((unused)) int signal,
                             __attribute__((unused)) short events, void *context)
{
    jobs_reap(context);
}

static int run(struct web *web)
{
    web_ask_sampler(web, REQUEST_STATUS);
    if (take_status(web, true) < 0)
        return EXIT_SUCCESS;
    if (!(web->base = event_base_new()))
        return EXIT_FAILURE;
    struct event *sampler =
        event_new(web->base, web->link.socket, EV_READ | EV_PERSIST, hear_sampler, web);
    struct event *inspector =
        event_new(web->base, web->link.inspector_socket, EV_READ | EV_PERSIST, hear_inspector, web);
    struct event *worker_exit = evsignal_new(web->base, SIGCHLD, hear_worker_exit, web);
    web->http = http_create(web->base, web->listener, routes_handle, &web->options->access, web);
    if (!sampler || !inspector || !worker_exit || !web->http || event_add(sampler, NULL) < 0 ||
        event_add(inspector, NULL) < 0 || event_add(worker_exit, NULL) < 0 ||
        event_base_dispatch(web->base) < 0)
        return EXIT_FAILURE;

    event_free(sampler);
    event_free(inspector);
    if (web->jobs.count) {
        jobs_refuse_all(web);
        event_base_loopexit(web->base, &(struct timeval){.tv_usec = FAREWELL_MICROSECONDS});
        event_base_dispatch(web->base);
    }
    return EXIT_SUCCESS;
}

static int become_web(struct web *web, pid_t parent)
{
    int kept[WORKER_COUNT + 3] = {web->link.socket, web->link.inspector_socket, web->listener};
    memcpy(kept + 3, web->link.file_sockets, sizeof(web->link.file_sockets));
    confine_close_others(kept, ARRAY_COUNT(kept));
    /* A service manager signals every process. The sampler ends this one, after its last piece. */
    signal(SIGTERM, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    prctl(PR_SET_NAME, "bpfprof-web", 0, 0, 0);
    struct error error;
    if (confine_drop_privileges("the web process", &error) < 0) {
        log_error("%s", error.message);
        return EXIT_FAILURE;
    }
    confine_die_with(parent);
    return run(web);
}

pid_t web_start(const struct web_options *options, const struct recordings *recordings,
                int listener, struct link *link, struct error *error)
{
    struct web web = {.options = options,
                      .listener = listener,
                      .recordings = *recordings,
                      .started_at = clock_read(CLOCK_REALTIME)};
    pid_t parent = getpid();
    int result = link_create(link, &web.link);
    pid_t pid = result < 0 ? -1 : fork();
    if (pid == 0)
        _exit(become_web(&web, parent));
    if (pid < 0)
        result = result ?: -errno;
    link_close(&web.link);
    if (result < 0)
        return error_set(error, result, "cannot start the web process: %s", strerror(-result));
    struct sampler_request first;
    if (link_receive(link->socket, &first, sizeof(first), true, NULL) < 0) {
        waitpid(pid, NULL, 0);
        return error_set(error, -ECHILD, "the web process did not start");
    }
    return pid;
}
