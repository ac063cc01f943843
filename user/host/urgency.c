#include "host/urgency.h"

#include <sched.h>
#include <sys/resource.h>

#include "base/file.h"
#include "sandbox/worker_kind.h"

enum {
    THREADS_FOR_EACH_CPU = 12
};

static bool is_host_overloaded(void)
{
    char line[128] = "";
    file_read_line("/proc/loadavg", line, sizeof(line));
    *strchrnul(line, '/') = '\0';
    const char *runnable = strrchr(line, ' ');
    long count = runnable ? strtol(runnable, NULL, 10) : 0;
    /* Counting the CPUs reads another file. */
    return count > THREADS_FOR_EACH_CPU &&
           count > THREADS_FOR_EACH_CPU * sysconf(_SC_NPROCESSORS_ONLN);
}

bool urgency_is_raised(pid_t thread)
{
    return getpriority(PRIO_PROCESS, thread) == OVERLOAD_NICENESS;
}

/* Niceness counts only within a cgroup or session, and each container has its own. */
bool urgency_set(pid_t thread, int niceness)
{
    bool is_raised = niceness == OVERLOAD_NICENESS;
    if (setpriority(PRIO_PROCESS, thread, niceness) < 0)
        return false;
    if (sched_getscheduler(thread) == (is_raised ? SCHED_OTHER : SCHED_RR))
        sched_setscheduler(thread, is_raised ? SCHED_RR : SCHED_OTHER,
                           &(struct sched_param){.sched_priority = is_raised});
    return true;
}

void urgency_follow_load(int usual_niceness)
{
    static _Thread_local bool is_raised;
    bool should_be_raised = is_host_overloaded();
    if (should_be_raised != is_raised &&
        (is_raised || getpriority(PRIO_PROCESS, gettid()) == usual_niceness) &&
        urgency_set(gettid(), is_raised ? usual_niceness : OVERLOAD_NICENESS))
        is_raised = should_be_raised;
}
