/*
 * Has the draining thread come by on a timer while new stacks of generated code are frequent.
 *
 * Each of them would otherwise wake it. On a busy CPU the sampled thread would then lose its turn
 * right after each tick, and threads that run in step with the ticks are counted unfairly.
 */
#pragma once

#include "capture/kernel/maps.h"

/* All zeroes at first. */
struct polling {
    int64_t counted_since;
    uint64_t earlier_stacks;
};

/* `stacks` is how many have been new so far. Returns how long the thread may sleep, or FOREVER. */
int64_t polling_pause(struct polling *polling, struct kernel_maps *maps, uint64_t stacks,
                      int64_t now);
