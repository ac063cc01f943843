/*
 * Threads that wait in known places for known times. Each scene prints what it measured, since a
 * busy machine makes every sleep longer. Usage: PROGRAM SCENE MILLISECONDS
 */
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "one_cpu.h"
#include "work.h"

/* Returns the time that it spent off the CPU. */
static inline __attribute__((always_inline)) double sleep_for(long microseconds, int times)
{
    double start = wall_milliseconds();
    double used = -thread_milliseconds();
    for (int i = 0; i < times; i++)
        nanosleep(&(struct timespec){0, microseconds * 1000}, NULL);
    used += thread_milliseconds();
    return wall_milliseconds() - start - used;
}

/* These two have frames of one size, so nothing but unwinding tells their sleeps apart. */
FRAME static double first_place(long microseconds, int times)
{
    return sleep_for(microseconds, times);
}

FRAME static double second_place(long microseconds, int times)
{
    return sleep_for(microseconds, times);
}

/* A short sleep can be over before the thread has left its CPU, so the kernel does the counting. */
static long sleeps_so_far(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

static void alternate(double milliseconds, long first_length, int first_times, long second_length)
{
    double first = 0;
    double second = 0;
    prctl(PR_SET_TIMERSLACK, 1);
    long sleeps = -sleeps_so_far();
    while (first + second < milliseconds) {
        first += first_place(first_length, first_times);
        second += second_place(second_length, 1);
    }
    printf("%f %f %ld %f\n", first, second, sleeps + sleeps_so_far(), thread_milliseconds());
}

FRAME static void two_sleeps(double milliseconds)
{
    alternate(milliseconds, 30000, 1, 10000);
}

FRAME static void many_short(double milliseconds)
{
    alternate(milliseconds, 50, 3000, 50000);
}

static void start_thread_named(const char *name, void *(*body)(void *), void *argument)
{
    pthread_t thread;
    pthread_create(&thread, NULL, body, argument);
    pthread_setname_np(thread, name);
}

static void stay_until_killed(void)
{
    puts("ready");
    fflush(stdout);
    pause();
}

static pthread_mutex_t locks[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
static atomic_int holders;

static inline __attribute__((always_inline)) void *take_both(int first)
{
    pthread_mutex_lock(&locks[first]);
    /* Without sleeping, so that a thread that sleeps is sure to be stuck. */
    for (holders++; holders < 2;)
        sched_yield();
    pthread_mutex_lock(&locks[!first]);
    return NULL;
}

FRAME static void *left_then_right(void *unused)
{
    (void)unused;
    return take_both(0);
}

FRAME static void *right_then_left(void *unused)
{
    (void)unused;
    return take_both(1);
}

FRAME static void deadlock(double milliseconds)
{
    (void)milliseconds;
    start_thread_named("left", left_then_right, NULL);
    start_thread_named("right", right_then_left, NULL);
    stay_until_killed();
}

FRAME static void *read_from(void *ends)
{
    char byte;
    return (void *)read(*(int *)ends, &byte, 1);
}

FRAME static void *poll_for(void *ends)
{
    return (void *)(long)poll(&(struct pollfd){.fd = *(int *)ends, .events = POLLIN}, 1, -1);
}

FRAME static void *half_busy(void *unused)
{
    for (;;) {
        BURN(3);
        first_place(3000, 1);
    }
    return unused;
}

FRAME static void *keep_syncing(void *unused)
{
    static char block[65536];
    int file = open("synced", O_WRONLY | O_CREAT, 0600);
    while (pwrite(file, block, sizeof(block), 0) > 0)
        fsync(file);
    return unused;
}

/* A thread for each kind of wait. */
FRAME static void every_kind(double milliseconds)
{
    static int sockets[2];
    static int pipe_ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) < 0 || pipe(pipe_ends) < 0)
        abort();
    start_thread_named("socket", read_from, sockets);
    start_thread_named("pipe", read_from, pipe_ends);
    start_thread_named("poll", poll_for, pipe_ends);
    start_thread_named("half-busy", half_busy, NULL);
    start_thread_named("sync", keep_syncing, NULL);
    deadlock(milliseconds);
}

static pthread_barrier_t all_have_started;

FRAME static void *always_busy(void *unused)
{
    pthread_barrier_wait(&all_have_started);
    for (;;)
        SPIN(1000);
    return unused;
}

/* Four busy threads on one CPU. */
FRAME static void crowded(double milliseconds)
{
    (void)milliseconds;
    stay_on_this_cpu();
    pthread_barrier_init(&all_have_started, NULL, 5);
    for (int i = 0; i < 4; i++)
        start_thread_named("busy", always_busy, NULL);
    pthread_barrier_wait(&all_have_started);
    stay_until_killed();
}

FRAME static void *keep_napping(void *number)
{
    for (;;)
        first_place(40000 + (long)number * 40, 1);
    return NULL;
}

/* More waits than are unwound, spread over so many threads that each gets few samples. */
FRAME static void multitude(double milliseconds)
{
    (void)milliseconds;
    for (long i = 0; i < 500; i++)
        start_thread_named("napper", keep_napping, (void *)i);
    stay_until_killed();
}

FRAME static void *nap_now_and_then(void *number)
{
    for (;;)
        first_place(150000 + (long)number * 20, 1);
    return NULL;
}

/* So many threads that some get no sample. */
FRAME static void host_of_threads(double count)
{
    for (long i = 0; i < (long)count; i++)
        start_thread_named("napper", nap_now_and_then, (void *)i);
    stay_until_killed();
}

/* One loop for both bursts, since its speed depends on where it lies. */
FRAME static void spin(long rounds)
{
    SPIN(rounds);
}

FRAME static void short_burst(void)
{
    spin(250000);
}

FRAME static void long_burst(void)
{
    spin(1000000);
}

/* A fifth of its running time is in bursts that are shorter than the clock's period. */
FRAME static void bursts(double milliseconds)
{
    /* Even sleeps, or slack that lets a tick end them, would keep bursts in step with the clock. */
    prctl(PR_SET_TIMERSLACK, 1);
    REPEAT_FOR(milliseconds) {
        short_burst();
        first_place(50 + random() % 300, 1);
        long_burst();
        first_place(50 + random() % 300, 1);
    }
}

FRAME static void *wait_with_limit(void *unused)
{
    sem_t never;
    sem_init(&never, 0, 0);
    sem_timedwait(&never, &(struct timespec){time(NULL) + 3600, 0});
    return unused;
}

FRAME static void *poll_with_limit(void *unused)
{
    poll(&(struct pollfd){.fd = -1}, 1, 3600000);
    return unused;
}

FRAME static void *sleep_long(void *unused)
{
    sleep(3600);
    return unused;
}

/* Each thread is named for its kind of wait, and has a time limit. */
FRAME static void timed(double milliseconds)
{
    (void)milliseconds;
    start_thread_named("lock", wait_with_limit, NULL);
    start_thread_named("event", poll_with_limit, NULL);
    start_thread_named("sleep", sleep_long, NULL);
    stay_until_killed();
}

FRAME static void *return_each_byte(void *pipes)
{
    const int *ends = pipes;
    for (char byte; read(ends[0], &byte, 1) == 1 && write(ends[3], &byte, 1) == 1;)
        continue;
    return NULL;
}

static int ends[4];

static void start_pong(void)
{
    if (pipe(ends) < 0 || pipe(ends + 2) < 0)
        abort();
    start_thread_named("pong", return_each_byte, ends);
}

static void make_round_trip(void)
{
    char byte = 0;
    if (write(ends[1], &byte, 1) != 1 || read(ends[2], &byte, 1) != 1)
        abort();
}

/* Switches as fast as the machine can, and prints the round trips a second. */
FRAME static void ping_pong(double milliseconds)
{
    start_pong();
    long trips = 0;
    for (double end = wall_milliseconds() + milliseconds; wall_milliseconds() < end; trips++)
        make_round_trip();
    printf("%f\n", (double)trips / milliseconds * 1000);
}

/* The same for a number of round trips, on one CPU. It prints the milliseconds that they took. */
FRAME static void rally(double trips)
{
    stay_on_this_cpu();
    double start = wall_milliseconds();
    start_pong();
    for (long trip = 0; trip < (long)trips; trip++)
        make_round_trip();
    printf("%f\n", wall_milliseconds() - start);
}

static _Atomic long herd_dozed; /* microseconds */

static void *follow_herd(void *unused)
{
    herd_dozed += (long)(1000 * first_place(2000, 1));
    second_place(30000, 1);
    usleep(500000);
    second_place(30000, 1);
    return unused;
}

/* So many wake at once that their first, short sleeps are sampled far more often than the later. */
FRAME static void herd(double milliseconds)
{
    (void)milliseconds;
    pthread_t threads[100];
    for (int i = 0; i < 100; i++)
        pthread_create(&threads[i], NULL, follow_herd, NULL);
    for (int i = 0; i < 100; i++)
        pthread_join(threads[i], NULL);
    printf("%ld\n", herd_dozed);
}

static void print_and_wait(double milliseconds)
{
    printf("%f\n", milliseconds);
    fflush(stdout);
    getchar();
}

/* Fills the ring of a profiler that is stopped, sleeps once, and later takes many short naps. */
FRAME static void one_lost(double milliseconds)
{
    (void)milliseconds;
    stay_on_this_cpu();
    print_and_wait(0);
    start_pong();
    REPEAT_FOR(600)
        make_round_trip();
    print_and_wait(first_place(500000, 1));
    double napped = 0;
    double lasted = 0;
    for (int i = 0; i < 100; i++) {
        double start = wall_milliseconds();
        napped += second_place(50, 10);
        lasted += wall_milliseconds() - start;
        for (int trip = 0; trip < 100; trip++)
            make_round_trip();
    }
    printf("%f ", lasted);
    print_and_wait(napped);
}

FRAME int main(int argc, char **argv)
{
    static const struct scene scenes[] = {
        {"two_sleeps", two_sleeps},
        {"many_short", many_short},
        {"deadlock", deadlock},
        {"every_kind", every_kind},
        {"crowded", crowded},
        {"ping_pong", ping_pong},
        {"multitude", multitude},
        {"bursts", bursts},
        {"timed", timed},
        {"rally", rally},
        {"host_of_threads", host_of_threads},
        {"one_lost", one_lost},
        {"herd", herd},
        {0},
    };
    return play_scene(scenes, argc, argv);
}
