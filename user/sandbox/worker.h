/*
 * One worker, as bpfprof sees it. It is started by its first request, and again after a failure.
 *
 * Whatever goes wrong ends the worker, and gives one of these:
 *   -ECHILD     it crashed
 *   -ENOMEM     it ran out of memory
 *   -ETIME      it used more CPU time than the request deserves
 *   -ETIMEDOUT  it has been stuck, as in a file system that does not answer
 *   -EPROTO     its reply made no sense
 */
#pragma once

#include <sys/types.h>

#include "base/clock.h"
#include "sandbox/worker_kind.h"

/* How often a worker that has not replied is looked at. */
#define WORKER_TICK (50 * MILLISECOND)

struct worker_limits {
    int64_t cpu_time;
    int64_t stall_time; /* without using any CPU time */
};

/* All zeroes but for `kind` is one that has not been started. */
struct worker {
    const struct worker_kind *kind;
    pid_t pid;
    struct channel channel;

    /* Of the request in progress. */
    struct worker_limits limits;
    unsigned logged_count;
    int64_t looked_at;
    int64_t cpu_clock; /* at the last look, or 0 before the first */
    int64_t cpu_used;
    int64_t time_used;
    int64_t time_blocked;
    int64_t stalled_for;
};

int worker_start(struct worker *worker);
/* May be repeated. */
void worker_stop(struct worker *worker);

/* A request that fits in the socket's buffer never has to wait, so it can do with no patience. */
int worker_send(struct worker *worker, const struct message *request, struct worker_limits limits,
                int patience_milliseconds);

/* The next message. -EAGAIN while there is none: call it again within a tick. */
int worker_poll(struct worker *worker, struct received *reply);
/* The same, but it waits. */
int worker_wait(struct worker *worker, struct received *reply);
/* One turn of that, which gives -EAGAIN if the caller should go on. */
int worker_wait_a_tick(struct worker *worker, struct received *reply);

/* Sends a request and waits for the first message in reply. */
int worker_ask(struct worker *worker, const struct message *request, struct worker_limits limits,
               struct received *reply);

/* The worker has been waiting for bpfprof, which is not held against it. */
void worker_excuse_wait(struct worker *worker);

/* For a reply that fails its checks. Ends the worker, and returns -EPROTO. */
int worker_reject(struct worker *worker);

/* Completes a sentence such as "cannot name libfoo.so: ". */
const char *worker_failure_text(int code);
