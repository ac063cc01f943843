/*
 * Where the walker calls on the runtimes. An interpreter has only the hook in chain_walk.h. The
 * hooks.h of any other runtime NAME defines each of these:
 *
 *   void  NAME_begin(walk, process)    before a walk; `process` is NULL until it is attached
 *   int   NAME_step(slot, walk, rule)  over one of its own rules; returns a walk_outcome
 *   void  NAME_finish(slot, walk, is_missed)
 *                                      after the native walk, to send attachments
 *   __u64 NAME_copy_stacks(slot, walk, sp)
 *                                      at a miss: copies any stack that `sp` is not in, and returns
 *                                      the top of the one that it is in, or 0 to leave that to libc
 *
 * `step` and `finish` are loaded only once a target has the runtime. The verifier drops the calls
 * of a runtime that is not loaded, but before Linux 6.8 it still goes through every global
 * function, so each of those starts with ONLY_IF_LOADED. The other two hooks are always loaded,
 * because a process's first samples come before anything is known of it. Keep them small.
 */
#pragma once

#include "bpf/core/step.h"

#define ONLY_IF_LOADED(name)                \
    if (!is_runtime_loaded(RUNTIME_##name)) \
    return 0

INLINE int is_runtime_loaded(enum runtime_id runtime)
{
    return LOADED_RUNTIMES >> runtime & 1;
}

/* The Makefile lists the hooks.h of every folder here. */
#include "each_runtime_hooks.h"

/* `space` is NULL in a process that has none yet. */
INLINE void runtimes_begin(struct walk *walk, const struct space *space)
{
    __u64 attached = space ? READ_ONCE(space->runtimes.attached) : 0;
#define BEGIN(name) \
    name##_begin(walk, space && (attached >> RUNTIME_##name & 1) ? &space->runtimes.name : NULL);
    EACH_STACK_RUNTIME(BEGIN)
}

INLINE int runtimes_step(__u32 slot, struct walk *walk, const struct rule *rule)
{
    __u32 owner = RULE_OWNER(rule->kind);
#define STEP(name)                                                    \
    if (is_runtime_loaded(RUNTIME_##name) && owner == RUNTIME_##name) \
        return name##_step(slot, walk, rule);
    EACH_STACK_RUNTIME(STEP)
    return give_to_general_walker(walk);
}

INLINE void runtimes_finish(__u32 slot, struct walk *walk, int is_missed)
{
#define FINISH(name)                       \
    if (is_runtime_loaded(RUNTIME_##name)) \
        name##_finish(slot, walk, is_missed);
    EACH_STACK_RUNTIME(FINISH)
}

INLINE __u64 runtimes_copy_stacks(__u32 slot, struct walk *walk, __u64 sp)
{
    __u64 top = 0;
#define COPY_STACKS(name) top = top ? top : name##_copy_stacks(slot, walk, sp);
    EACH_STACK_RUNTIME(COPY_STACKS)
    return top;
}
