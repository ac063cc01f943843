/* Undoes what anyone's probes do to the current task: to its place, and to its return addresses. */
#pragma once

#include "bpf/core/arch.h"
#include "bpf/core/current_task.h"

#define LONGEST_INSTRUCTION 16

/*
 * x86's trap leaves the PC after the breakpoint, which is also where it is once a push has been
 * emulated. The general walker tells which. Padding, which is the same byte, precedes aligned code.
 */
INLINE int may_have_just_trapped(const struct walk *walk, __u64 address)
{
    __u8 before = 0;
    if (CALL_PUSHES && walk->sample.is_kernel_leaf_exact && address % 16)
        bpf_probe_read_user(&before, sizeof(before), (void *)(address - 1));
    return before == 0xcc;
}

/*
 * A probed instruction runs from a copy in a page of the kernel's, so this puts the thread back at
 * the original. It fails for the rest of that page, which is what a probed function returns to.
 */
INLINE int leave_probes_page(struct walk *walk, struct uprobe_task *probed)
{
    struct task_struct *task = walk->task;
    __u64 address = program_counter(&walk->saved);
    walk->miss.may_have_trapped = may_have_just_trapped(walk, address);
    if (address - BPF_CORE_READ(task, mm, uprobes_state.xol_area, vaddr) >= settings.page_size)
        return 1;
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
