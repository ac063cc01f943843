/* Undoes what anyone's probes do to the current task: to its place, and to its return addresses. */
#pragma once

#include "bpf/core/arch.h"
#include "bpf/core/current_task.h"

#define LONGEST_INSTRUCTION 16
#define X86_BREAKPOINT 0xcc
#define X86_DIRECT_CALL_SIZE 5

INLINE int is_breakpoint(__u64 address)
{
    __u8 code = 0;
    bpf_probe_read_user(&code, sizeof(code), (void *)address);
    return code == X86_BREAKPOINT;
}

INLINE int is_just_past(__u64 address, __u64 instruction)
{
    return address - instruction < LONGEST_INSTRUCTION;
}

/*
 * x86's kernel moves the stack pointer and the PC one after the other, both when it emulates a call
 * and when it mends the return address that a call from the copy has pushed.
 */
INLINE void undo_half_made_call(struct walk *walk, struct uprobe_task *probed, __u64 address)
{
    __u64 copy = BPF_CORE_READ(probed, xol_vaddr);
    __u64 original = BPF_CORE_READ(probed, vaddr);
    struct {
        __u64 popped;
        __u64 top;
    } stack;
    if (bpf_probe_read_user(&stack, sizeof(stack), (void *)(walk->saved.sp - CALL_PUSHES)) < 0)
        return;
    if (stack.top == address && is_breakpoint(address - X86_DIRECT_CALL_SIZE))
        walk->saved.sp += CALL_PUSHES;
    /* No instruction has left the copy, or the one that has is a return. */
    if (!copy || is_just_past(address, original) || stack.popped == address)
        return;
    /* A call's return address leads to the copy, is then popped, and is pushed again, mended. */
    if (is_just_past(stack.top, copy))
        walk->saved.sp += CALL_PUSHES;
    else if (is_just_past(stack.top, original) ||
             !(is_just_past(stack.popped, copy) || is_just_past(stack.popped, original)))
        return;
    set_program_counter(&walk->saved, original);
}

/*
 * x86's trap leaves the PC after the breakpoint, which is also where it is once a push has been
 * emulated. At the breakpoint, that push may be half made. The general walker tells which.
 */
INLINE __u16 find_doubts(__u64 address)
{
    /* Padding, which is the same byte, precedes aligned code. */
    return (address % 16 && is_breakpoint(address - 1) ? PROBE_MAY_HAVE_TRAPPED : 0) |
           (is_breakpoint(address) ? PROBE_MAY_HAVE_PUSHED : 0);
}

/*
 * A probed instruction runs from a copy in a page of the kernel's, so this puts the thread back at
 * the original. It fails for the rest of that page, which is what a probed function returns to.
 */
INLINE int leave_probes_page(struct walk *walk, struct uprobe_task *probed)
{
    struct task_struct *task = walk->task;
    __u64 address = program_counter(&walk->saved);
    if (address - BPF_CORE_READ(task, mm, uprobes_state.xol_area, vaddr) >= settings.page_size) {
        if (CALL_PUSHES && walk->sample.is_kernel_leaf_exact) {
            walk->miss.probe_doubts = find_doubts(address);
            undo_half_made_call(walk, probed, address);
        }
        return 1;
    }
    __u64 progress = address - BPF_CORE_READ(probed, xol_vaddr);
    if (progress >= LONGEST_INSTRUCTION)
        return 0;
    set_program_counter(&walk->saved, BPF_CORE_READ(probed, vaddr) + progress);
    return 1;
}

INLINE void read_probed_returns(struct walk *walk, struct uprobe_task *probed)
{
    struct task_struct *task = walk->task;
    struct probed_returns *returns = &walk->miss.returns;
    struct return_instance *instance = BPF_CORE_READ(probed, return_instances);
    if (!instance)
        return;
    returns->trampoline = BPF_CORE_READ(task, mm, uprobes_state.xol_area, vaddr);
    for (int i = 0; i < MAX_PROBED_RETURNS; i++) {
        returns->callers[i].sp = instance ? BPF_CORE_READ(instance, stack) + CALL_PUSHES : 0;
        if (!instance)
            break;
        returns->callers[i].address = BPF_CORE_READ(instance, orig_ret_vaddr);
        instance = BPF_CORE_READ(instance, next);
    }
}

INLINE int has_met_probes(struct task_struct *readable)
{
    return bpf_core_field_exists(readable->utask) && FIELD(readable, utask);
}

/* Fails as leave_probes_page does. */
GLOBAL int undo_probes(__u32 slot)
{
    struct walk *walk = walk_of(slot);
    struct task_struct *task = walk ? walk->task : NULL;
    if (!bpf_core_field_exists(task->utask) || !walk)
        return 1;
    struct uprobe_task *probed = BPF_CORE_READ(task, utask);
    read_probed_returns(walk, probed);
    return leave_probes_page(walk, probed);
}

GLOBAL int pass_probed_return(__u32 slot)
{
    struct walk *walk = walk_of(slot);
    if (walk)
        restore_probed_return(&walk->miss.returns, &walk->at);
    return 0;
}
