/* Go's stack switches and labels. */
#pragma once

#include "arch.h"
#include "attachments.h"
#include "step.h"

/* Before the first step. `space` is NULL in a process that has none yet. */
INLINE void go_begin(__u32 slot, struct walk *walk, const struct space *space)
{
}

/* Takes a step over a rule of kind RULE_GO or above, and returns a walk_outcome. */
INLINE int go_step(__u32 slot, struct walk *walk, const struct rule *rule)
{
    return give_to_general_walker(walk);
}

/*
 * At a miss, copies what the general walker needs of a Go thread, which may be in a process that
 * has no space yet. Returns the top of the stack that `sp` is in, or 0 if that is not one of Go's.
 */
INLINE __u64 go_copy_stacks(__u32 slot, struct walk *walk, __u64 sp)
{
    return 0;
}

/* Attaches the goroutine's labels. `space` is NULL in a process that has none yet. */
INLINE void go_send_labels(__u32 slot, struct walk *walk, const struct space *space)
{
}
