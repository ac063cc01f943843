/*
 * Where the walker calls on the runtimes that generate code. The hooks.h of each also defines:
 *
 *   int NAME_claims(walk, is_generated)  whether the walk's address is its code. It is asked before
 *                                        the look-up with 0, and again with 1 if no file is there.
 *   int NAME_walk_frame(slot, walk)      calls a global function that steps over that frame, pushes
 *                                        it with push_generated_frame, and returns a walk_outcome
 *
 * Calls may go two deep below that function. bpf/core/generated.h has what they can use.
 */
#pragma once

#include "bpf/runtimes/dispatch.h"

/* A walk_outcome for no one but the walker: the frame is in generated code, and has been claimed.
 */
#define WALK_CLAIMED 100

INLINE int has_generators(void)
{
#define IS_LOADED(name) || is_runtime_loaded(RUNTIME_##name)
    return 0 EACH_GENERATOR(IS_LOADED);
}

INLINE int is_claimed(const struct walk *walk, int is_generated)
{
#define CLAIMS(name) || (is_runtime_loaded(RUNTIME_##name) && name##_claims(walk, is_generated))
    return 0 EACH_GENERATOR(CLAIMS);
}

INLINE int walk_claimed_frame(__u32 slot, struct walk *walk)
{
    walk->needs_approval = 0;
#define WALK_FRAME(name)                                             \
    if (is_runtime_loaded(RUNTIME_##name) && name##_claims(walk, 1)) \
        return name##_walk_frame(slot, walk);
    EACH_GENERATOR(WALK_FRAME)
    return WALK_MISSED;
}
