/*
 * Finds the file that a thread waits for in a page fault.
 *
 * No task keeps the address of its fault, and a hook would cost every fault of the host. But the
 * handler's struct vm_fault lies just below the thread's registers, and its fields vouch for it.
 */
#pragma once

#include "bpf/sources/waits/mappings.h"

#define MOST_WORDS_ABOVE_FAULT 160
#define ENTRY_IS_PRESENT 1

/* Other waits outside a call, as for a debugger, may have an earlier fault's remains below them. */
INLINE int is_in_fault(const struct walk *walk)
{
    const struct waits_details *wait = &walk->sample.details.waits;
    return walk->trigger.waits.has_user_stack && wait->system_call == NO_SYSTEM_CALL &&
           wait->is_for_io;
}

/* Without following a pointer: a stale word on the stack could lead to a device's registers. */
INLINE int looks_like_fault(const struct vm_fault *fault)
{
    __u64 address = BPF_CORE_READ(fault, address);
    __s64 entry = (__s64)BPF_CORE_READ(fault, pmd);
    __u64 entries = settings.page_size / sizeof(__u64);
    return (__s64)address > 0 && address % settings.page_size == 0 && entry < 0 &&
           (__u64)entry % settings.page_size ==
               address / settings.page_size / entries % entries * sizeof(__u64);
}

GLOBAL int is_fault_of(__u64 task_address, __u64 place)
{
    const struct vm_fault *fault = (const struct vm_fault *)place;
    return looks_like_fault(fault) &&
           is_mapping_at(BPF_CORE_READ(fault, vma), (struct task_struct *)task_address,
                         BPF_CORE_READ(fault, address));
}

INLINE struct file *file_of_fault(const struct vm_fault *fault)
{
    __u64 entry = 0;
    bpf_core_read(&entry, sizeof(entry), &fault->orig_pte);
    /* A private copy of a file's page comes back from swap, not from the file. */
    return entry && !(entry & ENTRY_IS_PRESENT) ? NULL : BPF_CORE_READ(fault, vma, vm_file);
}

INLINE struct file *faulting_file(struct task_struct *task)
{
    __u64 top = (__u64)user_registers_by_layout(task) - bpf_core_type_size(struct vm_fault);
    for (__u64 words = 0; words < MOST_WORDS_ABOVE_FAULT; words++)
        if (is_fault_of((__u64)task, top - words * sizeof(__u64)))
            return file_of_fault((const struct vm_fault *)(top - words * sizeof(__u64)));
    return NULL;
}
