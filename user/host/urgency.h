/*
 * Gets bpfprof a share of the CPU on a host where hundreds of threads want it.
 *
 * Its work is no more for that. But with an equal share it would take minutes over a second's work,
 * while samples pile up and a user waits. A thread that is starved cannot notice, so a lookout with
 * a real-time priority does, and gives the same to those that are enrolled until the load has gone.
 *
 * If bpfprof was started with a priority of the user's choice, nothing here changes it.
 */
#pragma once

#include <sys/types.h>

enum {
    URGENT_NICENESS = -10 /* for what samples wait for */
};

/* Before any other call, from the main thread, which it enrols. */
void urgency_start(unsigned samples_per_second);
void urgency_stop(void);

/* Gives a thread or a worker its usual niceness. */
void urgency_enrol(pid_t task, int niceness);
/* Before its ID can be reused. */
void urgency_withdraw(pid_t task);
