/*
 * The frames behind the stack IDs that the kernel sends.
 *
 * To stay bounded, it starts a new epoch when it has grown large. IDs depend on the epoch, so the
 * kernel then sends each stack again. The last epoch is kept for the samples that are on the way.
 */
#pragma once

#include "base/table.h"
#include "capture/kernel/sampler.h"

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

/* With no frames, only looks the ID up, and may give NULL. */
struct known_stack *known_stacks_add(struct known_stacks *stacks, uint64_t id,
                                     const uint64_t *frames, size_t count);

/* Call it when everything sent before the last call has been read. */
void known_stacks_limit(struct known_stacks *stacks, struct sampler *sampler);
