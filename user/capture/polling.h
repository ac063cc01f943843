/*
 * Has the draining thread come by on a timer while new stacks of generated code are frequent.
 *
 * Each of them would otherwise wake it. On a busy CPU the sampled thread would then lose its turn
 * right after each tick, and threads that run in step with the ticks are counted unfairly.
 */
#pragma once

#include "capture/kernel/maps.h"

/* So far. */
struct stack_counts {
    uint64_t new_ones;
    uint64_t too_late; /* their code had gone before it was read */
};

/* All zeroes at first. */
struct polling {
    int64_t counted_since;
    struct stack_counts earlier;
    int64_t forbidden_until;
};

/* Returns how long the thread may sleep, or FOREVER. */
int64_t polling_pause(struct polling *polling, struct kernel_maps *maps, struct stack_counts stacks,
                      int64_t now);
