#include "host/urgency.h"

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

void urgency_follow_load(int usual_niceness)
{
    static _Thread_local bool is_raised;
    bool should_be_raised = is_host_overloaded();
    if (should_be_raised != is_raised &&
        (is_raised || getpriority(PRIO_PROCESS, gettid()) == usual_niceness) &&
        setpriority(PRIO_PROCESS, gettid(), is_raised ? usual_niceness : OVERLOAD_NICENESS) == 0)
        is_raised = should_be_raised;
}
