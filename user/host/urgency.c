#include "host/urgency.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/table.h"

#define SHORTEST_PAUSE (20 * MILLISECOND)

enum {
    THREADS_FOR_EACH_CPU = 12,
    /* A CPU's share of the ring holds more than this, even if each has a copy of a stack. */
    SAMPLES_BETWEEN_LOOKS = 64,
    OVERLOAD_NICENESS = -20,
};

static struct {
    pthread_mutex_t lock;
    pthread_cond_t has_stopped;
    pthread_t thread;
    bool is_running;
    bool is_overloaded;
    int64_t pause;
    int load;                /* /proc/loadavg, which costs more to open than to read */
    struct table nicenesses; /* by task */
} lookout = {PTHREAD_MUTEX_INITIALIZER, .has_stopped = PTHREAD_COND_INITIALIZER, .load = -1};

static bool is_host_overloaded(void)
{
    char line[128] = "";
    (void)!pread(lookout.load, line, sizeof(line) - 1, 0);
    *strchrnul(line, '/') = '\0';
    const char *runnable = strrchr(line, ' ');
    long count = runnable ? strtol(runnable, NULL, 10) : 0;
    /* Counting the CPUs reads another file. */
    return count > THREADS_FOR_EACH_CPU &&
           count > THREADS_FOR_EACH_CPU * sysconf(_SC_NPROCESSORS_ONLN);
}

/* Niceness counts only within a cgroup or session, and a cgroup may forbid real time. */
static void set_priority(pid_t task, bool is_raised, int usual_niceness)
{
    sched_setscheduler(task, is_raised ? SCHED_RR | SCHED_RESET_ON_FORK : SCHED_OTHER,
                       &(struct sched_param){.sched_priority = is_raised});
    setpriority(PRIO_PROCESS, task, is_raised ? OVERLOAD_NICENESS : usual_niceness);
}

static void follow_load(bool is_overloaded)
{
    if (TAKE(lookout.is_overloaded, is_overloaded) != is_overloaded)
        table_for_each(entry, &lookout.nicenesses)
            set_priority((pid_t)entry->key, is_overloaded, (int)entry->value);
}

static void *look_out(void *unused)
{
    pthread_setname_np(pthread_self(), "bpfprof-lookout");
    set_priority(gettid(), true, 0);
    pthread_mutex_lock(&lookout.lock);
    while (lookout.is_running) {
        follow_load(is_host_overloaded());
        int64_t next = clock_read(CLOCK_MONOTONIC) + lookout.pause;
        pthread_cond_clockwait(&lookout.has_stopped, &lookout.lock, CLOCK_MONOTONIC,
                               &(struct timespec){next / SECOND, next % SECOND});
    }
    pthread_mutex_unlock(&lookout.lock);
    return unused;
}

void urgency_start(unsigned samples_per_second)
{
    if (getpriority(PRIO_PROCESS, gettid()) != 0 || sched_getscheduler(0) != SCHED_OTHER ||
        setpriority(PRIO_PROCESS, gettid(), URGENT_NICENESS) < 0)
        return;
    lookout.pause =
        MAX(SAMPLES_BETWEEN_LOOKS * SECOND / MAX(samples_per_second, SAMPLES_BETWEEN_LOOKS),
            SHORTEST_PAUSE);
    pthread_mutex_lock(&lookout.lock);
    lookout.load = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
    lookout.is_overloaded = is_host_overloaded();
    lookout.is_running = pthread_create(&lookout.thread, NULL, look_out, NULL) == 0;
    table_insert(&lookout.nicenesses, gettid());
    set_priority(gettid(), lookout.is_overloaded, 0);
    pthread_mutex_unlock(&lookout.lock);
}

void urgency_stop(void)
{
    pthread_mutex_lock(&lookout.lock);
    bool was_running = TAKE(lookout.is_running, false);
    follow_load(false);
    table_deinit(&lookout.nicenesses);
    pthread_cond_signal(&lookout.has_stopped);
    pthread_mutex_unlock(&lookout.lock);
    if (was_running)
        pthread_join(lookout.thread, NULL);
    close_descriptor(&lookout.load);
}

void urgency_enrol(pid_t task, int niceness)
{
    pthread_mutex_lock(&lookout.lock);
    if (lookout.is_running) {
        table_insert(&lookout.nicenesses, task)->value = niceness;
        set_priority(task, lookout.is_overloaded, niceness);
    }
    pthread_mutex_unlock(&lookout.lock);
}

void urgency_withdraw(pid_t task)
{
    pthread_mutex_lock(&lookout.lock);
    table_remove(&lookout.nicenesses, task);
    pthread_mutex_unlock(&lookout.lock);
}
