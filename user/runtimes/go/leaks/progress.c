#include "runtimes/go/leaks/progress.h"

#define PATIENCE (5 * SECOND)
#define ENOUGH_RUN_TIME (200 * MICROSECOND)

struct busy_thread {
    pid_t tid;
    int64_t run_time;
};

/* -1 unless it wants a CPU, or waits for a page. */
static int64_t run_time_if_busy(pid_t pid, pid_t tid)
{
    char name[64];
    AUTO_VECTOR byte_vector text = {0};
    struct task_status status;
    snprintf(name, sizeof(name), "task/%d/schedstat", tid);
    if (procfs_read_status(tid, &status) < 0 || !strchr("RDTt", status.state) ||
        procfs_read(pid, name, &text) < 0)
        return -1;
    return strtoll((const char *)text.items, NULL, 10) ?: -1;
}

static bool has_run(pid_t pid, struct busy_thread thread)
{
    int64_t run_time = run_time_if_busy(pid, thread.tid);
    return run_time < 0 || run_time - thread.run_time >= ENOUGH_RUN_TIME;
}

static bool has_stopped(struct go_program *process, const struct goroutine *running)
{
    struct goroutine now = *running;
    return !go_goroutine_reread(process, &now) || now.state != GO_RUNNING ||
           now.turns != running->turns;
}

static bool pause_before(int64_t deadline)
{
    usleep(1000);
    return clock_read(CLOCK_MONOTONIC) < deadline;
}

bool go_await_progress(struct go_program *process, const goroutine_vector *goroutines)
{
    int64_t deadline = clock_read(CLOCK_MONOTONIC) + PATIENCE;
    AUTO_VECTOR pid_vector tids = {0};
    AUTO_VECTOR VECTOR(struct busy_thread) threads = {0};
    procfs_list_threads(process->pid, &tids);
    vector_for_each(tid, &tids)
        vector_push(&threads, {*tid, run_time_if_busy(process->pid, *tid)});
    vector_for_each(thread, &threads)
        while (thread->run_time >= 0 && !has_run(process->pid, *thread))
            if (!pause_before(deadline))
                return false;
    vector_for_each(goroutine, goroutines)
        while (goroutine->state == GO_RUNNING && !has_stopped(process, goroutine))
            if (!pause_before(deadline))
                return false;
    return true;
}
