/*
 * The frames behind the stack IDs that the kernel sends.
 *
 * To stay bounded, it starts a new epoch when it has grown large. IDs depend on the epoch, so the
 * kernel then sends each stack again. The last epoch is kept for the samples that are on the way.
 */
#pragma once

#include "base/table.h"
#include "capture/kernel/maps.h"
#include "capture/sample.h"

/* A stack as it stands in a recording. */
struct recorded_stack {
    uint32_t id;
    uint8_t end; /* a stack_end */
    bool has_generated_code;
};

struct known_stack {
    /* What the frames came to the last time, and for which recording and moment. */
    struct recorded_stack recorded;
    uint64_t recording;
    int64_t resolved_at;
    uint32_t count;
    uint64_t frames[];
};

struct known_stacks {
    struct table current;
    struct table previous;
    size_t bytes;
};

void known_stacks_deinit(struct known_stacks *stacks);

/* Keeps the frames that a sample brings, and gives it those that it only has IDs for, if it can. */
bool known_stacks_fill_in(struct known_stacks *stacks, struct raw_sample *sample);

/* Call it when everything sent before the last call has been read. */
void known_stacks_limit(struct known_stacks *stacks, struct kernel_maps *maps);
