#include "sandbox/worker.h"

#include <errno.h>
#include <poll.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "base/log.h"
#include "process/procfs.h"
#include "sandbox/spawner.h"
#include "sandbox/worker_main.h"

/* A file system that answers a page at a time, just often enough, counts as stalled too. */
#define LONGEST_CRAWL (60 * SECOND)

enum {
    MOST_LOGGED = 64, /* for one request */
};

int worker_start(struct worker *worker)
{
    if (worker->pid)
        return 0;
    int socket;
    pid_t pid = spawner_create_worker(worker->kind, &socket);
    if (pid < 0)
        return pid == -EAGAIN ? -EUSERS : pid;
    worker->pid = pid;
    /* Merely closing a descriptor can hang, so none is taken from a worker that parses. */
    worker->channel =
        (struct channel){.socket = socket, .takes_descriptors = worker->kind->keeps_privileges};
    return 0;
}

static int end(struct worker *worker, bool has_exited)
{
    int status = spawner_end_worker(TAKE(worker->pid, 0), has_exited);
    channel_deinit(&worker->channel);
    return status;
}

void worker_stop(struct worker *worker)
{
    if (worker->pid)
        end(worker, false);
}

static int fail(struct worker *worker, int code)
{
    int status = end(worker, code == -EPIPE);
    if (code != -EPIPE)
        return code;
    int exit_status = status >= 0 && WIFEXITED(status) ? WEXITSTATUS(status) : 0;
    return exit_status == WORKER_EXIT_OUT_OF_MEMORY  ? -ENOMEM
           : exit_status == WORKER_EXIT_NOT_CONFINED ? -EPERM
                                                     : -ECHILD;
}

int worker_reject(struct worker *worker)
{
    worker_stop(worker);
    return -EPROTO;
}

static int try_to_send(struct worker *worker, const struct message *request, int patience)
{
    int result = worker_start(worker);
    if (result == 0 && (result = channel_send(&worker->channel, request, patience)) < 0)
        return fail(worker, result);
    return result;
}

int worker_send(struct worker *worker, const struct message *request, struct worker_limits limits,
                int patience_milliseconds)
{
    int result = try_to_send(worker, request, patience_milliseconds);
    /* One that died between requests is no fault of this one's. */
    if (result == -ECHILD)
        result = try_to_send(worker, request, patience_milliseconds);
    *worker = (struct worker){worker->kind, worker->pid, worker->channel, limits,
                              .looked_at = clock_read(CLOCK_MONOTONIC)};
    return result;
}

void worker_excuse_wait(struct worker *worker)
{
    worker->stalled_for = 0;
}

static bool is_waiting_for_a_cpu(pid_t pid)
{
    struct task_status status;
    return procfs_read_status(pid, &status) == 0 && status.state == 'R';
}

static int look_at(struct worker *worker)
{
    int64_t now = clock_read(CLOCK_MONOTONIC);
    if (now - worker->looked_at < WORKER_TICK)
        return -EAGAIN;
    /* Time in which bpfprof itself was stopped is not held against the worker. */
    int64_t elapsed = MIN(now - worker->looked_at, 2 * WORKER_TICK);
    worker->looked_at = now;
    int64_t cpu_clock = clock_read_process(worker->pid);
    int64_t used = worker->cpu_clock ? cpu_clock - worker->cpu_clock : 0;
    bool is_running = is_waiting_for_a_cpu(worker->pid);
    worker->cpu_clock = cpu_clock;
    worker->cpu_used += used;
    worker->time_used += elapsed;
    worker->time_blocked += is_running ? 0 : elapsed;
    worker->stalled_for = used || is_running ? 0 : worker->stalled_for + elapsed;
    if (worker->cpu_used > worker->limits.cpu_time)
        return fail(worker, -ETIME);
    if (worker->stalled_for > worker->limits.stall_time || worker->time_blocked > LONGEST_CRAWL)
        return fail(worker, -ETIMEDOUT);
    return -EAGAIN;
}

/* An error ends the worker, which whoever asked then reports in its own words. */
static void pass_on_to_log(struct worker *worker, struct received *message)
{
    bool is_warning = cursor_u8(&message->body) == LOG_LEVEL_WARNING;
    if (worker->logged_count++ < MOST_LOGGED)
        log_message(is_warning ? LOG_LEVEL_WARNING : LOG_LEVEL_DEBUG, "%s",
                    cursor_string(&message->body));
}

int worker_poll(struct worker *worker, struct received *reply)
{
    for (;;) {
        int result = channel_receive(&worker->channel, 0, reply);
        if (result < 0 && result != -EAGAIN)
            return fail(worker, result);
        /* Also between messages, or a worker that kept talking would never be timed. */
        int verdict = look_at(worker);
        if (result < 0 || verdict != -EAGAIN)
            return verdict;
        if (reply->type != MESSAGE_LOG)
            return 0;
        pass_on_to_log(worker, reply);
    }
}

int worker_wait_a_tick(struct worker *worker, struct received *reply)
{
    int result = worker_poll(worker, reply);
    if (result == -EAGAIN)
        poll(&(struct pollfd){.fd = worker->channel.socket, .events = POLLIN}, 1,
             WORKER_TICK / MILLISECOND);
    return result;
}

int worker_wait(struct worker *worker, struct received *reply)
{
    int result;
    while ((result = worker_wait_a_tick(worker, reply)) == -EAGAIN)
        continue;
    return result;
}

int worker_ask(struct worker *worker, const struct message *request, struct worker_limits limits,
               struct received *reply)
{
    return worker_send(worker, request, limits, LONGEST_CRAWL / MILLISECOND)
               ?: worker_wait(worker, reply);
}

const char *worker_failure_text(int code)
{
    switch (code) {
    case -ECHILD:
        return "its parser crashed";
    case -ENOMEM:
        return "its parser ran out of memory";
    case -ETIME:
        return "its parser took too long";
    case -ETIMEDOUT:
        return "its file system does not answer";
    case -EPROTO:
        return "its parser's reply made no sense";
    case -EUSERS:
        return "no worker process can be started";
    case -EPERM:
        return "its parser could not give up its privileges";
    default:
        return strerror(-code);
    }
}
