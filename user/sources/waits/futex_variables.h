/*
 * Which binary a futex's variable is sought in: one of those on the waiting stack.
 *
 * An incomplete stack may stop short of that binary, which would give one lock two names. So it
 * goes by the whole stacks that wait on the same futex in the same place, before it or after.
 */
#pragma once

#include "capture/stacks/recording_writer.h"

enum {
    MOST_VARIABLES = 4096 /* in a recording */
};

/* All zeroes at first. */
struct futex_variables {
    uint64_t recording;     /* the serial of the one that the rest is about */
    struct interner listed; /* a key for each of its variables, with the same ID */
    struct table by_place;  /* by process, futex and leaf: the number that was last given */
};

void futex_variables_deinit(struct futex_variables *variables);

/* One more than an index into the recording's variables, or 0. */
int64_t futex_variables_find(struct futex_variables *variables,
                             const struct recording_writer *writer, uint32_t pid,
                             uint32_t user_stack, uint64_t address);
