/* Walks V8's code: its builtins, and all that is generated in a process that has it. */
#pragma once

#include "bpf/core/attachments.h"
#include "bpf/core/generated.h"

struct v8_walker {
    const struct v8_process *vm;
    struct walk_position *at;
    struct v8_memo *memo;
    struct walk *walk;
    __u32 slot;
};

INLINE __u64 v8_stack(struct v8_walker *walker, __u64 address)
{
    __u64 value;
    return read_stack(walker->slot, walker->walk, address, &value) ? value : 0;
}

INLINE void v8_read(struct v8_walker *walker, __u64 address, void *bytes, __u32 size)
{
    bpf_probe_read_user(bytes, size, (void *)address);
}

#include "bpf/runtimes/v8/steps.h"

#define V8_MOST_COPIED_CLOSURES 128

/* Starts each global function. */
#define V8_WALKER(walker, failure)                                  \
    ONLY_IF_LOADED(v8);                                             \
    struct walk *walk = walk_of(slot);                              \
    const struct runtime_processes *processes = processes_of(walk); \
    if (!walk || !processes)                                        \
        return failure;                                             \
    struct v8_walker walker = {&processes->v8, &walk->at, &walk->runtimes.v8.memo, walk, slot}

INLINE void v8_begin(struct walk *walk, const struct v8_process *process)
{
    struct v8_scratch *scratch = &walk->runtimes.v8;
    scratch->builtins_size = 0;
    if (process)
        *scratch = (struct v8_scratch){process->builtins, process->builtins_size, {}};
}

INLINE int v8_claims(const struct walk *walk, int is_generated)
{
    const struct v8_scratch *scratch = &walk->runtimes.v8;
    return is_generated ? scratch->builtins_size != 0
                        : walk->at.address - scratch->builtins < scratch->builtins_size;
}

/* These three leave their results in the walk's planned frame and rule. */
GLOBAL int v8_plan_bare_leaf(__u32 slot)
{
    V8_WALKER(walker, 0);
    return v8_describe_bare_leaf(&walker, &walk->planned_frame, &walk->planned_rule);
}

GLOBAL int v8_plan_frame(__u32 slot)
{
    V8_WALKER(walker, 0);
    v8_describe_frame(&walker, &walk->planned_frame);
    walk->planned_rule = v8_frame_rule(&walker);
    return 0;
}

GLOBAL int v8_push_leaf_and_plan_twin(__u32 slot)
{
    V8_WALKER(walker, 0);
    struct generated_frame leaf = walk->planned_frame;
    v8_describe_twin(&walker, &leaf, &walk->planned_frame);
    push_generated_frame(walk, RUNTIME_v8, leaf);
    return 0;
}

GLOBAL int v8_walk_frame(__u32 slot)
{
    ONLY_IF_LOADED(v8);
    struct walk *walk = walk_of(slot);
    if (!walk)
        return WALK_MISSED;
    if (!walk->at.is_exact || !v8_plan_bare_leaf(slot)) {
        if (!v8_has_frame_pointer(&walk->at))
            return give_up_in_generated_code(walk);
        v8_plan_frame(slot);
        if (walk->at.is_exact)
            v8_push_leaf_and_plan_twin(slot);
    }
    if (step_by_offsets(slot, walk, &walk->planned_rule) != WALK_GOES_ON)
        return give_up_in_generated_code(walk);
    push_generated_frame(walk, RUNTIME_v8, walk->planned_frame);
    return WALK_GOES_ON;
}

INLINE int v8_step(__u32 slot, struct walk *walk, const struct rule *rule)
{
    return give_to_general_walker(walk);
}

INLINE void v8_finish(__u32 slot, struct walk *walk, int is_missed)
{
}

/* Takes `copy_next` from one frame to the next, and returns whether there is one. */
GLOBAL int v8_copy_closure(__u32 slot)
{
    V8_WALKER(walker, 0);
    __u64 fp = walk->copy_next;
    __u64 closure = v8_stack(&walker, fp - V8_CLOSURE_SLOT);
    __u64 field = closure - 1 + walker.vm->shared_offset;
    if (v8_is_reference(closure) && closure != walk->copy_end &&
        bpf_probe_read_user(walk->attachment_bytes, sizeof(__u64), (void *)field) == 0) {
        walk->copy_end = closure;
        send_attachment(walk, RECORD_MEMORY, field, sizeof(__u64));
    }
    walk->copy_next = v8_stack(&walker, fp);
    return walk->copy_next > fp;
}

GLOBAL int v8_copy_closures(__u32 slot)
{
    V8_WALKER(walker, 0);
    walk->copy_next = v8_register(walker.at, REGISTER_FP);
    walk->copy_end = 0;
    for (int i = 0; i < V8_MOST_COPIED_CLOSURES && v8_copy_closure(slot); i++)
        continue;
    return 0;
}

/* A young closure may have moved within a millisecond, so the general walker needs it copied. */
INLINE __u64 v8_copy_stacks(__u32 slot, struct walk *walk, __u64 sp)
{
    if (is_runtime_loaded(RUNTIME_v8) && walk->runtimes.v8.builtins_size)
        v8_copy_closures(slot);
    return 0;
}
