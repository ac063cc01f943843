/* Steps over generated code that an interpreter calls, and that has no frame pointer: YJIT's. */
#pragma once

#include "bpf/core/lookup.h"
#include "bpf/runtimes/dispatch.h"

/* The usual frame has three registers and the return address. User space does longer ones. */
#define USUAL_BARE_FRAME_WORDS 4

INLINE int may_have_bare_frames(void)
{
    return CALL_PUSHES && LOADED_RUNTIMES & ALL_INTERPRETERS;
}

INLINE const struct loaded_interpreter *find_jit_caller(const struct walk *walk)
{
    const struct space *space = element(&spaces, walk->space);
    if (!space)
        return NULL;
#pragma unroll
    for (int id = FIRST_INTERPRETER; id < RUNTIME_COUNT; id++) {
        const struct loaded_interpreter *one =
            &space->runtimes.interpreters[id - FIRST_INTERPRETER];
        if (is_runtime_loaded(id) && READ_ONCE(space->runtimes.attached) >> id & 1 &&
            one->binary.jit_callers.end)
            return one;
    }
    return NULL;
}

/* Returns a walk_outcome, which is WALK_NO_FRAME_POINTER in a process that has no such JIT. */
GLOBAL int step_over_bare_frame(__u32 slot)
{
    struct walk *walk = may_have_bare_frames() ? walk_of(slot) : NULL;
    const struct loaded_interpreter *interpreter = walk ? find_jit_caller(walk) : NULL;
    if (!interpreter)
        return WALK_NO_FRAME_POINTER;
    __u64 sp = walk->at.registers[REGISTER_SP];
    for (__u32 size = 8; size <= 8 * USUAL_BARE_FRAME_WORDS; size += 8) {
        __u64 caller;
        if (!read_stack(slot, walk, sp + size - 8, &caller))
            return WALK_MISSED;
        if (is_in_range(&interpreter->binary.jit_callers, caller - interpreter->bias) &&
            is_approved(walk->sample.space_version, caller - 1)) {
            if (walk->at.registers[REGISTER_FP] - sp < size)
                break;
            walk->planned_rule = bare_frame_rule(size);
            return step_by_offsets(slot, walk, &walk->planned_rule);
        }
    }
    return walk->at.registers[REGISTER_FP] - sp < 8 * MAX_BARE_FRAME_WORDS
               ? WALK_NO_FRAME_POINTER
               : give_to_general_walker(walk);
}
