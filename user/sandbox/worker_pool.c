#include "sandbox/worker_pool.h"

#include <errno.h>
#include <sys/epoll.h>

#define HOLD_UP_TIME (2 * WORKER_TICK)
#define SHORTEST_IDLE_TIME (5 * SECOND)
#define LONGEST_IDLE_TIME (60 * SECOND)

enum {
    /* What a worker has cached is worth keeping for so many times the CPU time that it took. */
    IDLE_TIME_FOR_CPU_TIME = 500
};

void worker_pool_init(struct worker_pool *pool, const struct worker_kind *kind,
                      const struct job_handlers *handlers, void *owner, int poller)
{
    *pool = (struct worker_pool){handlers, owner, .poller = poller};
    for (size_t i = 0; i < POOL_MAX_WORKERS; i++)
        pool->workers[i].worker.kind = kind;
}

static bool finish(struct worker_pool *pool, struct job *job, int result, struct received *reply)
{
    table_remove(&pool->unfinished, job->key);
    pool->finished_key = job->key;
    return pool->handlers->finish(pool->owner, job, result, result < 0 ? NULL : reply);
}

void worker_pool_deinit(struct worker_pool *pool)
{
    for (size_t i = 0; i < POOL_MAX_WORKERS; i++) {
        worker_stop(&pool->workers[i].worker);
        if (pool->workers[i].job)
            finish(pool, TAKE(pool->workers[i].job, NULL), -ECANCELED, NULL);
    }
    vector_for_each(job, &pool->queue)
        finish(pool, *job, -ECANCELED, NULL);
    vector_deinit(&pool->queue);
    table_deinit(&pool->unfinished);
    table_deinit(&pool->stalled_groups);
    message_deinit(&pool->request);
}

/* By edge, so that a worker that dies or talks while it has no job wakes the thread only once. */
static void watch(const struct worker_pool *pool, const struct worker *worker)
{
    epoll_ctl(pool->poller, EPOLL_CTL_ADD, worker->channel.socket,
              &(struct epoll_event){.events = EPOLLIN | EPOLLET});
}

void worker_pool_warm_up(struct worker_pool *pool)
{
    struct pooled_worker *first = &pool->workers[0];
    first->idle_since = clock_read(CLOCK_MONOTONIC);
    if (worker_start(&first->worker) == 0)
        watch(pool, &first->worker);
}

void worker_pool_add(struct worker_pool *pool, struct job *job)
{
    table_insert(&pool->unfinished, job->key);
    vector_push(&pool->queue, job);
}

bool worker_pool_collect(struct worker_pool *pool)
{
    for (struct pooled_worker *each = pool->workers; each < pool->workers + POOL_MAX_WORKERS;
         each++) {
        struct received reply;
        int result = each->job ? worker_poll(&each->worker, &reply) : -EAGAIN;
        if (result == -EAGAIN)
            continue;
        each->idle_since = clock_read(CLOCK_MONOTONIC);
        if (result == -ETIMEDOUT)
            table_insert(&pool->stalled_groups, each->job->group)->value =
                each->idle_since + POOL_STALL_MEMORY;
        if (!finish(pool, TAKE(each->job, NULL), result, &reply))
            worker_reject(&each->worker);
        return true;
    }
    return false;
}

/* NULL while a worker is busy and may soon be done. */
static struct pooled_worker *find_free_worker(struct worker_pool *pool)
{
    struct pooled_worker *free_one = NULL;
    for (size_t i = POOL_MAX_WORKERS; i-- > 0;) {
        struct pooled_worker *each = &pool->workers[i];
        if (each->job && each->worker.time_used < HOLD_UP_TIME)
            return NULL;
        free_one = each->job ? free_one : each;
    }
    return free_one;
}

static bool is_behind_held_up_job(const struct worker_pool *pool, const struct job *job)
{
    for (size_t i = 0; i < POOL_MAX_WORKERS; i++) {
        const struct pooled_worker *each = &pool->workers[i];
        if (each->job && each->worker.time_used >= HOLD_UP_TIME &&
            (each->job->subject == job->subject ||
             (each->job->group == job->group && each->worker.stalled_for)))
            return true;
    }
    return false;
}

static int send_job(struct worker_pool *pool, struct worker *worker, const struct job *job)
{
    const struct table_entry *stall = table_find(&pool->stalled_groups, job->group);
    if (stall && clock_read(CLOCK_MONOTONIC) < (int64_t)stall->value)
        return -ETIMEDOUT;
    pid_t earlier_pid = worker->pid;
    pool->handlers->write_request(pool->owner, job, &pool->request);
    int result = worker_send(worker, &pool->request, job->limits, 0);
    if (result == 0 && worker->pid != earlier_pid)
        watch(pool, worker);
    return result;
}

bool worker_pool_dispatch(struct worker_pool *pool)
{
    struct pooled_worker *free_one = pool->queue.count ? find_free_worker(pool) : NULL;
    for (size_t i = 0; free_one && i < pool->queue.count; i++) {
        struct job *job = pool->queue.items[i];
        if (is_behind_held_up_job(pool, job) ||
            (job->not_before && clock_read(CLOCK_MONOTONIC) < job->not_before))
            continue;
        vector_remove(&pool->queue, i, 1);
        int result = send_job(pool, &free_one->worker, job);
        if (result < 0)
            finish(pool, job, result, NULL);
        else
            free_one->job = job;
        return result < 0;
    }
    return false;
}

size_t worker_pool_backlog(const struct worker_pool *pool)
{
    size_t count = 0;
    vector_for_each(job, &pool->queue)
        count += !is_behind_held_up_job(pool, *job);
    return count;
}

static bool is_worth_keeping(const struct worker_pool *pool, const struct pooled_worker *each,
                             int64_t idle_time)
{
    if (each->job || idle_time <= SHORTEST_IDLE_TIME)
        return true;
    return each == pool->workers && idle_time <= LONGEST_IDLE_TIME &&
           (pool->must_be_prompt ||
            idle_time <= IDLE_TIME_FOR_CPU_TIME * clock_read_process(each->worker.pid));
}

void worker_pool_tidy(struct worker_pool *pool)
{
    int64_t now = clock_read(CLOCK_MONOTONIC);
    for (size_t i = 0; i < POOL_MAX_WORKERS; i++) {
        struct pooled_worker *each = &pool->workers[i];
        if (each->worker.pid && !is_worth_keeping(pool, each, now - each->idle_since))
            worker_stop(&each->worker);
    }
    bool is_any_recent = false;
    table_for_each(stall, &pool->stalled_groups)
        is_any_recent |= now < (int64_t)stall->value;
    if (!is_any_recent)
        table_deinit(&pool->stalled_groups);
}
