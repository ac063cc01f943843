/*
 * Workers for a thread that must never wait. Jobs go in, and are finished later, in any order.
 *
 * One worker does them all while it is quick. When it is held up, another takes over the rest, so a
 * job that hangs delays the others by a moment. A job is tried once.
 */
#pragma once

#include "base/table.h"
#include "sandbox/worker.h"

enum {
    POOL_MAX_WORKERS = 6
};

/* How long the jobs of a group fail at once after one of them has stalled. */
#define POOL_STALL_MEMORY (30 * SECOND)

/* The first member of a struct of the owner's. */
struct job {
    uint64_t key;     /* no two unfinished jobs have the same */
    uint64_t subject; /* jobs on one subject are done in turn, so that it holds up one worker */
    uint64_t group;   /* jobs that would all stall if one did, such as those on one file system */
    struct worker_limits limits;
    int64_t not_before;
};

struct job_handlers {
    void (*write_request)(void *owner, const struct job *job, struct message *request);
    /* Frees the job. `reply` is NULL if `result` is a failure. Returns false to reject the reply.
     */
    bool (*finish)(void *owner, struct job *job, int result, struct received *reply);
};

struct pooled_worker {
    struct worker worker;
    struct job *job;
    int64_t idle_since;
};

struct worker_pool {
    const struct job_handlers *handlers;
    void *owner;
    int poller; /* an epoll descriptor, which a reply wakes */
    struct pooled_worker workers[POOL_MAX_WORKERS];
    VECTOR(struct job *) queue;
    struct table unfinished;     /* by key */
    struct table stalled_groups; /* to the time until which they count as that */
    struct message request;
    uint64_t finished_key; /* of the latest job to be finished */
    bool must_be_prompt;   /* so its first worker stays, though it would be cheap to start again */
};

void worker_pool_init(struct worker_pool *pool, const struct worker_kind *kind,
                      const struct job_handlers *handlers, void *owner, int poller);
/* Finishes the jobs that are left with -ECANCELED. */
void worker_pool_deinit(struct worker_pool *pool);

/* Starts the first worker now, so that the first job does not wait for that. */
void worker_pool_warm_up(struct worker_pool *pool);

static inline bool worker_pool_has(const struct worker_pool *pool, uint64_t key)
{
    return table_find(&pool->unfinished, key);
}

void worker_pool_add(struct worker_pool *pool, struct job *job);

/* Finishes at most one job, and returns whether it did. */
bool worker_pool_collect(struct worker_pool *pool);
/* Hands out jobs to the workers that are free. Returns whether any failed at once. */
bool worker_pool_dispatch(struct worker_pool *pool);

/* Jobs that are queued, and not behind one that has stalled. */
size_t worker_pool_backlog(const struct worker_pool *pool);

/* Ends the workers that have had nothing to do for a while. */
void worker_pool_tidy(struct worker_pool *pool);
