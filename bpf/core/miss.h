/* Hands an unfinished walk to user space, with the stack that is left. */
#pragma once

#include "bpf/core/arch.h"
#include "bpf/core/attachments.h"
#include "bpf/runtimes/dispatch.h"

/* Within this of the leaf, starting over costs little and gives the walker every register. */
#define RESTART_DISTANCE 4096

#define CONTEXT_PROBES_AT_ONCE 32
#define USUAL_STACK_LIMIT (8 * 1024 * 1024)
#define OTHER_STACK_REACH (32 * 1024)
#define OUTERMOST_BYTES (64 * 1024) /* a thread's TLS comes out of this */

/* Moves `signal_context` down until it is at a context that names the alternate stack. */
GLOBAL int probe_for_context(__u32 slot, __u64 stack, __u64 stack_size)
{
    struct walk *walk = walk_of(slot);
    if (!walk)
        return 0;
    for (int i = 0; i < CONTEXT_PROBES_AT_ONCE; i++) {
        __u64 named[3] = {};
        walk->signal_context = READ_ONCE(walk->signal_context) - 16;
        bpf_probe_read_user(named, sizeof(named),
                            (void *)(walk->signal_context + SIGNAL_CONTEXT_STACK));
        if (((named[0] ^ stack) | (named[2] ^ stack_size)) == 0)
            return 1;
    }
    return 0;
}

/*
 * Copies an alternate signal stack, and leaves in `copy_next` the stack pointer that the signal
 * interrupted. The context lies under the vector registers, whose size only the kernel knows.
 */
GLOBAL int copy_signal_stack(__u32 slot, __u64 sp, __u64 stack, __u64 stack_size)
{
    struct walk *walk = walk_of(slot);
    if (!walk)
        return 0;
    copy_memory(slot, sp - RED_ZONE_SIZE, stack + stack_size);
    walk->signal_context = (stack + stack_size - SIGNAL_CONTEXT_PC) & ~15ULL;
    for (int i = 0; i < 32; i++)
        if (probe_for_context(slot, stack, stack_size))
            return bpf_probe_read_user(&walk->copy_next, sizeof(__u64),
                                       (void *)(walk->signal_context + SIGNAL_CONTEXT_SP)) == 0;
    return 0;
}

/*
 * One huge frame, such as a buffer in main, would otherwise hide the few that lie beyond it. And a
 * fiber's frames may lead back to its thread's own stack.
 */
INLINE int copy_outermost_frames(__u32 slot, struct walk *walk, __u64 sp)
{
    __u64 top = first_stack_top(walk);
    if (top - sp > USUAL_STACK_LIMIT && walk->sample.tid != walk->sample.pid)
        top = walk->miss.thread_pointer;
    if (top - sp <= MAX_STACK_COPY - RED_ZONE_SIZE)
        return 0;
    return copy_memory(slot, top - OUTERMOST_BYTES, top);
}

GLOBAL int copy_stacks(__u32 slot)
{
    struct walk *walk = walk_of(slot);
    if (!walk)
        return 0;
    struct task_struct *task = walk->task;
    __u64 sp = walk->at.registers[REGISTER_SP];
    __u64 signal_stack = BPF_CORE_READ(task, sas_ss_sp);
    __u64 signal_stack_size = BPF_CORE_READ(task, sas_ss_size);
    if (sp - signal_stack < signal_stack_size) {
        if (!copy_signal_stack(slot, sp, signal_stack, signal_stack_size))
            return 0;
        sp = walk->copy_next;
    }
    __u64 top = runtimes_copy_stacks(slot, walk, sp);
    copy_memory(slot, sp - RED_ZONE_SIZE, top ? top : stack_top(walk, sp));
    return top ? 0 : copy_outermost_frames(slot, walk, sp);
}

INLINE void start_over(struct walk *walk)
{
    walk->depth = walk->settled_depth;
    if (walk->depth) {
        walk->at = walk->miss.position;
    } else {
        position_at_leaf(&walk->saved, &walk->at);
        walk->at.runtimes = (struct runtime_positions){};
    }
}

GLOBAL int send_miss(__u32 slot, __u64 other_stack)
{
    struct walk *walk = walk_of(slot);
    if (!walk)
        return 0;
    /* A null return address may start a fiber, which only the frame before it can tell. */
    __u64 reach = walk->at.address + 1 ? RESTART_DISTANCE : MAX_STACK_COPY / 2;
    if (walk->needs_leaf_registers || walk->needs_approval ||
        (!walk->has_changed_stack && walk->at.registers[REGISTER_SP] - walk->saved.sp <= reach))
        start_over(walk);
    struct task_struct *task = walk->task;
    struct miss_record *miss = &walk->miss;
    miss->header = walk->sample.header;
    miss->header.type = RECORD_MISS;
    miss->thread_pointer = thread_pointer(task);
    miss->first_sp = BPF_CORE_READ(task, mm, start_stack);
    miss->is_newborn = is_returning_from_clone(&walk->saved);
    miss->is_copy_cut = 0;
    miss->position = walk->at;
    bpf_probe_read_user(&miss->leaf_code, sizeof(miss->leaf_code), (void *)walk->at.address);
    copy_stacks(slot);
    if (other_stack)
        copy_memory(slot, other_stack - OTHER_STACK_REACH, other_stack + OTHER_STACK_REACH);
    bpf_ringbuf_output(&records, miss, sizeof(*miss), BPF_RB_NO_WAKEUP);
    return 0;
}
