/* The distinct file-system roots of the processes seen, each opened once. */
#pragma once

#include "base/table.h"
#include "binary/root.h"

struct roots {
    struct table by_identity;
    uint64_t own_identity;
};

void roots_deinit(struct roots *roots);

/* Borrowed. NULL if the task shares the profiler's root, or is gone. */
struct root *roots_find(struct roots *roots, pid_t task);

/* Closes those that nothing else holds, so that their containers can be taken down. */
void roots_prune(struct roots *roots);
