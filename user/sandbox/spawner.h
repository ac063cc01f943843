/*
 * Starts workers, and keeps count of what they cost.
 *
 * A fork of bpfprof at work would hold its BPF maps and its targets' stacks. So workers are forks
 * of the spawner, a small process that was itself forked before any of that existed. They are
 * bpfprof's own children all the same. There is one spawner, and any thread may use it.
 */
#pragma once

#include <sys/types.h>

#include "sandbox/worker_kind.h"

struct workers_cost {
    int64_t cpu_time;
    uint64_t resident_bytes;
    uint64_t peak_resident_bytes; /* the most that the peaks of those alive together came to */
};

/* Call it on the main thread, before there are others. The first worker calls it otherwise. */
int spawner_start(void);
/* Waits a moment for the workers that were ended, so that they count as this process's cost. */
void spawner_stop(void);

/* Returns the worker's PID, and bpfprof's end of its socket. */
pid_t spawner_create_worker(const struct worker_kind *kind, int *socket);
/* Returns its wait status if it `has_exited` by itself and that can be had at once, or else -1. */
int spawner_end_worker(pid_t pid, bool has_exited);

/* Of the spawner and every worker so far. */
struct workers_cost spawner_cost(void);
