/* The return addresses that anyone's return probes have taken off the current task's stack. */
#pragma once

#include "bpf/core/maps.h"

GLOBAL int read_probed_returns(__u32 slot)
{
    struct walk *walk = walk_of(slot);
    if (!walk)
        return 0;
    struct task_struct *task = walk->task;
    struct probed_returns *returns = &walk->miss.returns;
    returns->trampoline = 0;
    struct uprobe_task *probed =
        bpf_core_field_exists(task->utask) ? BPF_CORE_READ(task, utask) : NULL;
    struct return_instance *instance = probed ? BPF_CORE_READ(probed, return_instances) : NULL;
    if (!bpf_core_field_exists(task->utask) || !instance)
        return 0;
    returns->trampoline = BPF_CORE_READ(task, mm, uprobes_state.xol_area, vaddr);
    for (int i = 0; i < MAX_PROBED_RETURNS; i++) {
        returns->callers[i].sp = instance ? BPF_CORE_READ(instance, stack) + CALL_PUSHES : 0;
        if (!instance)
            break;
        returns->callers[i].address = BPF_CORE_READ(instance, orig_ret_vaddr);
        instance = BPF_CORE_READ(instance, next);
    }
    return 0;
}

GLOBAL int pass_probed_return(__u32 slot)
{
    struct walk *walk = walk_of(slot);
    if (walk)
        restore_probed_return(&walk->miss.returns, &walk->at);
    return 0;
}
