/*
 * Causes a known number of one kind of event: three under `most` for each one under `least`, in a
 * rhythm that a fixed period would fall in with. It prints how many each caused. SIGUSR1 ends
 * the rounds.
 *
 * usage: events SCENE ROUNDS [wait]
 */
#include <fcntl.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "work.h"

enum {
    PAGES = 256,
    LOOP_LENGTH = 100000,
    RIVAL_COUNTERS = 12,
};

static char *pages;
static int file;
static long (*cause)(void);
static volatile long rounds;

FRAME static long page_fault(void)
{
    static long next;
    if (next % PAGES == 0)
        madvise(pages, PAGES * getpagesize(), MADV_DONTNEED);
    pages[next++ % PAGES * getpagesize()] = 1;
    return 1;
}

static long usage_of(int is_switches)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return is_switches ? usage.ru_nvcsw + usage.ru_nivcsw : usage.ru_majflt;
}

FRAME static long major_fault(void)
{
    long before = usage_of(0);
    volatile char *page = mmap(NULL, 1, PROT_READ, MAP_SHARED, file, 0);
    madvise((void *)page, 1, MADV_RANDOM);
    posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
    (void)*page;
    munmap((void *)page, 1);
    return usage_of(0) - before;
}

FRAME static long context_switch(void)
{
    long before = usage_of(1);
    usleep(1);
    return usage_of(1) - before;
}

FRAME static long migration(void)
{
    cpu_set_t other;
    CPU_ZERO(&other);
    CPU_SET(!sched_getcpu(), &other);
    return sched_setaffinity(0, sizeof(other), &other) == 0;
}

FRAME static long one_write(void)
{
    return write(file, "", 1);
}

FRAME static long probed(void)
{
    SPIN(1);
    return 1;
}

FRAME static long all(void)
{
    return page_fault() * one_write() * probed();
}

/* Returns how many instructions that took. */
FRAME static long instructions(void)
{
    long left = LOOP_LENGTH;
#ifdef __aarch64__
    __asm__ volatile("1: subs %0, %0, 1\nb.ne 1b" : "+r"(left)::"cc");
#else
    __asm__ volatile("1: dec %0\njnz 1b" : "+r"(left)::"cc");
#endif
    return 2L * LOOP_LENGTH;
}

/* More counters than a processor has, so that all take turns. */
static void crowd_counters(void)
{
    struct perf_event_attr counter = {
        .type = PERF_TYPE_HARDWARE, .size = sizeof(counter), .config = PERF_COUNT_HW_INSTRUCTIONS};
    for (int i = 0; i < RIVAL_COUNTERS; i++)
        if (syscall(SYS_perf_event_open, &counter, -1, sched_getcpu(), -1, 0) < 0)
            exit(1);
}

FRAME static long most(void)
{
    return cause() + cause() + cause();
}

FRAME static long least(void)
{
    return cause();
}

FRAME static void *play(void *unused)
{
    long counts[2] = {0};
    for (long round = 0; round < rounds; round++) {
        counts[0] += most();
        counts[1] += least();
    }
    printf("%ld %ld\n", counts[0], counts[1]);
    return unused;
}

static void stop(int signal_number)
{
    (void)signal_number;
    rounds = 0;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        long (*cause)(void);
    } scenes[] = {{"page_faults", page_fault},
                  {"major_faults", major_fault},
                  {"switches", context_switch},
                  {"migrations", migration},
                  {"writes", one_write},
                  {"calls", probed},
                  {"all", all},
                  {"threaded_calls", probed},
                  {"instructions", instructions},
                  {"crowded", instructions}};
    for (size_t i = 0; argc > 2 && i < sizeof(scenes) / sizeof(*scenes); i++)
        if (strcmp(argv[1], scenes[i].name) == 0)
            cause = scenes[i].cause;
    if (!cause)
        return 2;
    pages =
        mmap(NULL, PAGES * getpagesize(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    file = cause == major_fault ? open(".", O_RDWR | O_TMPFILE, 0600) : open("/dev/null", O_WRONLY);
    if (cause == major_fault && (write(file, pages, getpagesize()) < 0 || fsync(file) < 0))
        return 1;
    if (strcmp(argv[1], "crowded") == 0)
        crowd_counters();
    rounds = strtol(argv[2], NULL, 10);
    signal(SIGUSR1, stop);
    if (argc > 3 && (puts("ready") < 0 || fflush(stdout) || getchar() < 0))
        return 1;
    pthread_t thread;
    if (strcmp(argv[1], "threaded_calls") == 0)
        return pthread_create(&thread, NULL, play, NULL) ?: pthread_join(thread, NULL);
    play(NULL);
    return 0;
}
