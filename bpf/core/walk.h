/* Walks the current task's user stack as far as the tables reach. */
#pragma once

#include "bpf/core/arch.h"
#include "bpf/core/current_task.h"
#include "bpf/core/frameless.h"
#include "bpf/core/lookup.h"
#include "bpf/core/miss.h"
#include "bpf/core/probed_returns.h"
#include "bpf/core/signal_window.h"
#include "bpf/core/step.h"
#include "bpf/runtimes/bare_frames.h"
#include "bpf/runtimes/chain_walk.h"
#include "bpf/runtimes/generators.h"

#define FRAMES_AT_ONCE 32

/* A frame is kept only once its rule is known, and so that it is code. */
GLOBAL int walk_one_frame(__u32 slot)
{
    struct walk *walk = walk_of(slot);
    if (walk && is_probed_return(&walk->miss.returns, &walk->at))
        pass_probed_return(slot);
    if (walk && is_claimed(walk, 0))
        return WALK_CLAIMED;
    const struct rule *rule = walk ? find_rule(slot, walk) : NULL;
    if (!rule)
        return WALK_MISSED;
    note_stack_pointer(slot, walk);
    __u64 address = walk->at.address;
    __u8 kind = rule->kind;
    if (kind == RULE_FRAME_POINTER && is_claimed(walk, 1))
        return WALK_CLAIMED;
    if (walk->needs_approval && !is_guess(kind) &&
        !is_approved(walk->sample.space_version, address))
        return WALK_MISSED;
    walk->needs_approval = is_guess(kind) | (rule->flags & RULE_NEEDS_APPROVAL);
    int outcome;
    if (kind == RULE_OFFSETS || kind == RULE_READ_OFF_CODE) {
        outcome = step_by_offsets(slot, walk, rule);
        if (kind == RULE_READ_OFF_CODE && !is_code_approved(slot, address, walk->at.address))
            outcome = WALK_MISSED;
    } else if (kind == RULE_ROOT || kind == RULE_STACK_BASE) {
        outcome = kind == RULE_ROOT ? WALK_WHOLE : WALK_SWITCHED;
    } else if (kind == RULE_SIGNAL) {
        /* No call came before the trampoline's first instruction. */
        address += walk->depth && !walk->at.is_exact;
        outcome =
            step_through_context(slot, walk->at.registers[REGISTER_SP] + SIGNAL_CONTEXT_OFFSET);
    } else if (kind == RULE_FRAME_POINTER) {
        outcome = may_have_bare_frames() ? step_over_bare_frame(slot) : WALK_NO_FRAME_POINTER;
        if (outcome == WALK_NO_FRAME_POINTER)
            outcome = step_in_generated_code(slot, walk);
    } else if (kind == RULE_FRAME_POINTER_IN_FILE) {
        outcome = step_by_frame_pointer(slot);
    } else if (kind >= RULE_RUNTIME) {
        outcome = runtimes_step(slot, walk, rule);
    } else {
        outcome = kind == RULE_GENERAL ? give_to_general_walker(walk) : WALK_MISSED;
    }
    if (outcome != WALK_MISSED)
        push_frame(walk, address);
    return outcome;
}

GLOBAL int walk_some_frames(__u32 slot)
{
    struct walk *walk = walk_of(slot);
    if (!walk)
        return WALK_MISSED;
    for (int i = 0; i < FRAMES_AT_ONCE; i++) {
        int outcome = is_claimed(walk, 0) ? WALK_CLAIMED : walk_one_frame(slot);
        if (has_generators() && outcome == WALK_CLAIMED)
            outcome = walk_claimed_frame(slot, walk);
        if (outcome != WALK_GOES_ON)
            return outcome;
        if (has_generators() && !--walk->frames_left)
            return WALK_TOO_DEEP;
    }
    return WALK_GOES_ON;
}

GLOBAL int walk_all_frames(__u32 slot)
{
    for (int i = 0; i < MAX_USER_FRAMES / FRAMES_AT_ONCE; i++) {
        int outcome = walk_some_frames(slot);
        if (outcome != WALK_GOES_ON)
            return outcome;
    }
    return WALK_TOO_DEEP;
}

/* The start time tells a reused PID from its last owner, and the exec count a new program. */
INLINE const struct space *find_space(struct walk *walk, struct task_struct *readable)
{
    struct task_struct *leader = FIELD(readable, group_leader);
    struct mm_struct *memory = FIELD(readable, mm);
    walk->miss.start_time = FIELD(leader, start_time);
    walk->miss.exec_count = FIELD(readable, self_exec_id);
    walk->sample.code_pages = FIELD(memory, exec_vm);
    const __u32 *index = bpf_map_lookup_elem(&space_by_pid, &walk->sample.pid);
    if (!index)
        return NULL;
    walk->space = READ_ONCE(*index);
    const struct space *space = element(&spaces, walk->space);
    if (!space)
        return NULL;
    walk->sample.space_version = READ_ONCE(space->version);
    if (!walk->sample.space_version || READ_ONCE(space->start_time) != walk->miss.start_time ||
        READ_ONCE(space->exec_count) != walk->miss.exec_count)
        return NULL;
    return space;
}

/* Starts from `saved`, and returns a walk_outcome. */
GLOBAL int walk_user_stack(__u32 slot)
{
    struct walk *walk = walk_of(slot);
    if (!walk)
        return WALK_NO_USER_STACK;
    struct task_struct *readable = readable_task();
    walk->miss.probe_doubts = 0;
    walk->miss.returns.trampoline = 0;
    if (has_met_probes(readable) && !undo_probes(slot))
        return WALK_IN_RETURN_PROBE;
    walk->first_user_frame = walk->sample.kernel_frame_count;
    position_at_leaf(&walk->saved, &walk->at);
    if (is_32_bit(&walk->saved)) {
        push_frame(walk, walk->at.address);
        return WALK_32_BIT;
    }
    if (is_in_signal_window(slot))
        return WALK_IN_SIGNAL_WINDOW;
    walk->at.runtimes = (struct runtime_positions){};
    __builtin_memset(walk->checked_mappings, 0, sizeof(walk->checked_mappings));
    walk->frames_left = MAX_USER_FRAMES;
    walk->needs_approval = 0;
    walk->needs_leaf_registers = 0;
    walk->settled_depth = 0;
    walk->has_changed_stack = 0;
    walk->window_size = 0;

    const struct space *space = find_space(walk, readable);
    runtimes_begin(walk, space);
    int outcome = space ? walk_all_frames(slot) : WALK_MISSED;
    if (space &&
        (READ_ONCE(space->version) != walk->sample.space_version || walk->miss.probe_doubts)) {
        walk->settled_depth = 0;
        outcome = give_to_general_walker(walk);
    }
    runtimes_finish(slot, walk, outcome == WALK_MISSED);
    walk_interpreters(slot, walk, space, outcome == WALK_MISSED);
    if (outcome == WALK_MISSED)
        send_miss(slot, space ? space->other_stacks[walk->sample.tid % OTHER_STACKS] : 0);
    return outcome;
}
