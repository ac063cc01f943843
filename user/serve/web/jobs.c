#include "serve/web/jobs.h"

#include <ctype.h>
#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "sandbox/confine.h"
#include "serve/history_files.h"

enum {
    MOST_JOBS_IN_LANE = 32,
    MOST_JOBS_IN_SLOW_LANE = 8,
    WORKER_MEMORY = 512 << 20,
    WORKER_OUTPUT = 64 << 20,
    WORKER_CPU_SECONDS = 600,
    QUERY_NICENESS = 5,
    /* A worker exits with its HTTP status less this, which no other exit resembles. */
    STATUS_OFFSET = 300,
    FIRST_REFUSAL = 400 - STATUS_OFFSET,
};

static const enum lane worker_lanes[WORKER_COUNT] = {LANE_SCRAPE, LANE_SCRAPE, LANE_CHART,
                                                     LANE_QUERY, LANE_QUERY};

static void job_destroy(void *context)
{
    struct job *job = context;
    struct web *web = job->web;
    /* Its place stays taken until it has been reaped. */
    if (job->state == JOB_RUNNING && web->workers[job->worker])
        kill(web->workers[job->worker], SIGKILL);
    for (size_t i = 0; i < web->jobs.count; i++)
        if (web->jobs.items[i] == job)
            vector_remove(&web->jobs, i, 1);
    if (job->timer)
        event_free(job->timer);
    close_descriptor(&job->output);
    query_deinit(&job->query);
    free(job);
}

static void refuse(struct job *job, int status, const char *message)
{
    if (status == HTTP_SERVUNAVAIL)
        exchange_add_header(job->exchange, "Retry-After", "5");
    exchange_reply_line(job->exchange, status, "%s", message);
    job_destroy(job);
}

struct job *job_create(struct web *web, struct exchange *exchange)
{
    struct job *job = must_calloc(1, sizeof(*job));
    *job = (struct job){.web = web, .exchange = exchange, .output = -1};
    struct error error;
    if (query_init(&job->query, exchange_request(exchange), &error) == 0)
        return job;
    refuse(job, HTTP_BADREQUEST, error.message);
    return NULL;
}

/* Leaves the answer, or the reason that there is none, in the job's output. */
static int write_output(const struct job *job)
{
    AUTO_FCLOSE FILE *stream = fdopen(dup(job->output), "w");
    struct error error = {"the answer is too large; ask for less"};
    int status = stream ? job->task->write(job, stream, &error) : HTTP_INTERNAL;
    if (stream && (fflush(stream) != 0 || ferror(stream)))
        status = HTTP_INTERNAL;
    size_t length = strlen(error.message);
    if (status != HTTP_OK && pwrite(job->output, error.message, length + 1, 0) < 0)
        return HTTP_INTERNAL;
    return status;
}

/* RFC 6266: a name in ASCII, and the true one for clients that can take it. */
static void offer_as_download(const struct job *job)
{
    AUTO_FREE char *plain = must_strdup(job->file_name);
    for (char *at = plain; *at; at++)
        if (!isascii(*at))
            *at = '-';
    AUTO_FREE char *encoded = evhttp_encode_uri(job->file_name);
    bool differs = encoded && strcmp(plain, job->file_name) != 0;
    AUTO_FREE char *disposition =
        must_format("attachment; filename=\"%s\"%s%s", plain, differs ? "; filename*=UTF-8''" : "",
                    differs ? encoded : "");
    exchange_add_header(job->exchange, "Content-Disposition", disposition);
}

static void send_output(struct job *job, int status)
{
    if (status != HTTP_OK) {
        struct error error = {""};
        bool has_reason = pread(job->output, error.message, sizeof(error.message) - 1, 0) > 0;
        refuse(job, status, has_reason ? error.message : "no answer could be made");
        return;
    }
    struct evbuffer *body = evhttp_request_get_output_buffer(exchange_request(job->exchange));
    if (evbuffer_add_file(body, job->output, 0, lseek(job->output, 0, SEEK_END)) < 0) {
        refuse(job, HTTP_INTERNAL, "the answer could not be read");
        return;
    }
    job->output = -1;
    if (job->file_name[0])
        offer_as_download(job);
    if (job->window.end)
        windows_note_closed(&job->web->windows, job->client, job->window.end,
                            clock_read(CLOCK_REALTIME));
    exchange_reply(job->exchange, HTTP_OK, job->task->content_type, body);
    job_destroy(job);
}

void job_open_history(const struct job *job, struct history *history)
{
    const struct web *web = job->web;
    /* A day's directory is not worth listing for a scrape that memory can answer. */
    bool is_in_memory = web->recent.count && job->window.end &&
                        web->recent.items[0].time.start <= job->window.start;
    int result = history_init(
        history, web->options->has_directory && !is_in_memory ? history_file_request : NULL,
        &web->link.file_sockets[job->worker], &web->recent);
    if (result < 0)
        log_warning("cannot list the history directory: %s", strerror(-result));
}

static void lower_limit(int resource, rlim_t limit)
{
    struct rlimit present;
    if (getrlimit(resource, &present) == 0 && present.rlim_cur > limit)
        setrlimit(resource, &(struct rlimit){limit, limit});
}

static int work(const struct job *job, pid_t parent)
{
    confine_die_with(parent);
    int kept[] = {job->output, job->web->link.file_sockets[job->worker]};
    confine_close_others(kept, ARRAY_COUNT(kept));
    prctl(PR_SET_NAME, "bpfprof-worker", 0, 0, 0);
    signal(SIGXFSZ, SIG_IGN);
    lower_limit(RLIMIT_DATA, WORKER_MEMORY);
    lower_limit(RLIMIT_FSIZE, WORKER_OUTPUT);
    lower_limit(RLIMIT_CPU, WORKER_CPU_SECONDS);
    if (job->task->lane == LANE_QUERY)
        setpriority(PRIO_PROCESS, 0, QUERY_NICENESS);
    int status = write_output(job);
    return status == HTTP_OK ? 0 : status - STATUS_OFFSET;
}

static bool find_free_worker(struct job *job)
{
    for (job->worker = 0; job->worker < WORKER_COUNT; job->worker++)
        if (worker_lanes[job->worker] == job->task->lane && !job->web->workers[job->worker])
            return true;
    return false;
}

static void try_to_run(struct job *job)
{
    enum lane lane = job->task->lane;
    if (lane != LANE_NONE && !find_free_worker(job))
        return;
    if (lane == LANE_QUERY && http_is_backed_up(job->web->http)) {
        refuse(job, HTTP_SERVUNAVAIL, "too many answers have not been read yet; try again");
        return;
    }
    job->output = memfd_create("bpfprof-answer", MFD_CLOEXEC);
    if (lane == LANE_NONE) {
        send_output(job, write_output(job));
        return;
    }
    pid_t parent = getpid();
    pid_t pid = job->output < 0 ? -1 : fork();
    if (pid == 0)
        _exit(work(job, parent));
    if (pid < 0) {
        refuse(job, HTTP_SERVUNAVAIL, "cannot start a worker; try again");
        return;
    }
    job->web->workers[job->worker] = pid;
    job->state = JOB_RUNNING;
}

static bool has_sampler_answered(const struct job *job)
{
    const struct sampler_status *status = &job->web->status;
    return job->serial <=
           (job->task->needs == NEEDS_PIECE ? status->piece_serial : status->status_serial);
}

void jobs_advance(struct web *web)
{
    for (size_t i = 0; i < web->jobs.count;) {
        struct job *job = web->jobs.items[i];
        size_t count = web->jobs.count;
        if (job->state == JOB_AWAITING_SAMPLER && has_sampler_answered(job))
            job->state = JOB_QUEUED;
        if (job->state == JOB_QUEUED)
            try_to_run(job);
        i += web->jobs.count == count;
    }
}

static void set_timer(struct job *job, int64_t delay)
{
    event_add(job->timer, &(struct timeval){delay / SECOND, delay % SECOND / MICROSECOND});
}

static void end_wait(__attribute__((unused)) int descriptor, __attribute__((unused)) short events,
                     void *context)
{
    struct job *job = context;
    const struct task *task = job->task;
    /* The timer's clock is coarse, and it can fire a little early. */
    int64_t remaining = job->window.end - clock_read(CLOCK_REALTIME);
    if (job->state == JOB_SLEEPING && remaining > 0 && remaining < SECOND) {
        set_timer(job, remaining + MILLISECOND);
    } else if (job->state == JOB_SLEEPING && task->needs != NEEDS_NOTHING) {
        job->state = JOB_AWAITING_SAMPLER;
        job->serial =
            web_ask_sampler(job->web, task->needs == NEEDS_PIECE ? REQUEST_PIECE : REQUEST_STATUS);
        if (task->patience)
            set_timer(job, task->patience);
    } else if (job->state != JOB_RUNNING) {
        job->state = JOB_QUEUED;
        jobs_advance(job->web);
    }
}

static bool is_lane_full(const struct web *web, enum lane lane)
{
    size_t count = 0;
    vector_for_each(job, &web->jobs)
        count += (*job)->task->lane == lane;
    return count >= (lane == LANE_SCRAPE ? MOST_JOBS_IN_LANE : MOST_JOBS_IN_SLOW_LANE);
}

void job_begin(struct job *job, const struct task *task, int64_t delay)
{
    struct web *web = job->web;
    job->task = task;
    bool is_full = is_lane_full(web, task->lane);
    if (is_full && task->lane == LANE_NONE) {
        try_to_run(job);
        return;
    }
    if (is_full || !(job->timer = evtimer_new(web->base, end_wait, job))) {
        refuse(job, HTTP_SERVUNAVAIL, "too many requests of this kind are under way; try again");
        return;
    }
    vector_push(&web->jobs, job);
    exchange_defer(job->exchange, job_destroy, job);
    set_timer(job, delay);
}

static void finish_worker(struct web *web, size_t worker, int wait_status)
{
    web->workers[worker] = 0;
    vector_for_each(each, &web->jobs) {
        struct job *job = *each;
        if (job->state != JOB_RUNNING || job->worker != worker)
            continue;
        int code = WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : -1;
        if (code == 0 || code >= FIRST_REFUSAL)
            send_output(job, code ? code + STATUS_OFFSET : HTTP_OK);
        else
            refuse(job, HTTP_INTERNAL, "the worker ran out of memory or time, or was killed");
        return;
    }
}

void jobs_reap(struct web *web)
{
    int wait_status;
    for (size_t worker = 0; worker < WORKER_COUNT; worker++)
        if (web->workers[worker] && waitpid(web->workers[worker], &wait_status, WNOHANG) > 0)
            finish_worker(web, worker, wait_status);
    jobs_advance(web);
}

void jobs_refuse_all(struct web *web)
{
    while (web->jobs.count)
        refuse(web->jobs.items[0], HTTP_SERVUNAVAIL, "bpfprof serve is stopping");
}

int64_t jobs_oldest_window(const struct web *web)
{
    int64_t oldest = INT64_MAX;
    vector_for_each(job, &web->jobs)
        if ((*job)->window.end)
            oldest = MIN(oldest, (*job)->window.start);
    return oldest;
}
