/* The first steps of the spawner and of each worker, in their own processes. */
#pragma once

#include <sys/types.h>

#include "sandbox/worker_kind.h"

/* Lets go of all that the fork inherited but `socket`. `parent` is bpfprof. */
void worker_main_detach(const char *name, int socket, pid_t parent);

__attribute__((noreturn)) void worker_main(const struct worker_kind *kind, int socket,
                                           pid_t parent);

/* Once none has come for a second, calls `rest`, which may be NULL, and gives back free memory. */
int worker_await_request(struct channel *channel, struct received *request,
                         void (*rest)(void *context), void *context);

/* Exit statuses. The first is also what the must_* functions exit with. */
enum {
    WORKER_EXIT_OUT_OF_MEMORY = 1,
    WORKER_EXIT_NOT_CONFINED = 3,
};
