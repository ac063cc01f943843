/* Time in nanoseconds. Samples and mapping events use CLOCK_MONOTONIC. */
#pragma once

#include <stdint.h>
#include <sys/time.h>
#include <time.h>

#define MICROSECOND 1000LL
#define MILLISECOND 1000000LL
#define SECOND 1000000000LL
#define FOREVER INT64_MAX

static inline int64_t timespec_nanoseconds(struct timespec time)
{
    return (int64_t)((uint64_t)time.tv_sec * SECOND + time.tv_nsec);
}

static inline struct timeval timeval_of(int64_t duration)
{
    return (struct timeval){duration / SECOND, duration % SECOND / MICROSECOND};
}

static inline int64_t clock_read(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return timespec_nanoseconds(now);
}

/* The CPU time of another process, or 0. */
static inline int64_t clock_read_process(pid_t pid)
{
    clockid_t clock;
    return clock_getcpuclockid(pid, &clock) == 0 ? clock_read(clock) : 0;
}

/* What to add to a monotonic time to get Unix time. */
static inline int64_t clock_unix_offset(void)
{
    return clock_read(CLOCK_REALTIME) - clock_read(CLOCK_MONOTONIC);
}
