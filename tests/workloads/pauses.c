/*
 * A witness of the time for which a virtual machine's CPUs stand still. A real-time thread on each
 * CPU naps, and only the hypervisor can keep it from waking. For each line that it reads, it prints
 * the nanoseconds of all CPUs' pauses so far.
 */
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include "work.h"

#define NAP_MILLISECONDS 4

static _Atomic long paused_nanoseconds;

static void *watch(void *unused)
{
    for (double before = wall_milliseconds();;) {
        usleep(NAP_MILLISECONDS * 1000);
        double length = wall_milliseconds() - before;
        if (length > 2 * NAP_MILLISECONDS)
            paused_nanoseconds += (long)(length * 1e6);
        before += length;
    }
    return unused;
}

int main(void)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof(allowed), &allowed) < 0 ||
        sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){1}) < 0) {
        perror("real-time scheduling");
        return 1;
    }
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (!CPU_ISSET(cpu, &allowed))
            continue;
        pthread_t thread;
        cpu_set_t one = {0};
        CPU_SET(cpu, &one);
        pthread_create(&thread, NULL, watch, NULL);
        pthread_setaffinity_np(thread, sizeof(one), &one);
    }
    do {
        printf("%ld\n", paused_nanoseconds);
        fflush(stdout);
    } while (getchar() != EOF);
    return 0;
}
