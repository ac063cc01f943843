/*
 * Finds the mapping at an address. The kernel's helper for that is too new, so this goes down the
 * kernel's tree without its lock, and checks what it comes to.
 */
#pragma once

#include "bpf/core/arch.h"
#include "vmlinux/memory.h"

#define MOST_MAPLE_LEVELS 8
#define MOST_RED_BLACK_LEVELS 40
/* A pointer to a maple node has the node's type in its low byte. */
#define MAPLE_NODE(pointer) ((pointer) & ~0xffULL)
#define MAPLE_TYPE(pointer) ((pointer) >> 3 & 0xf)
#define MAPLE_LEAF 1
#define MAPLE_WITH_GAPS 3

INLINE int is_mapping_at(const struct vm_area_struct *area, struct task_struct *task, __u64 address)
{
    return BPF_CORE_READ(area, vm_mm) == BPF_CORE_READ(task, mm) &&
           BPF_CORE_READ(area, vm_start) <= address && address < BPF_CORE_READ(area, vm_end);
}

/* Each pivot is the last address of its slot, and a node's last slot has none. */
GLOBAL __u64 maple_child(__u64 pointer, __u64 address)
{
    if (!bpf_core_type_exists(struct maple_range_64))
        return 0;
    const struct maple_range_64 *node = (const void *)MAPLE_NODE(pointer);
    const __u64 *pivot = (const void *)node->pivot;
    const __u64 *slots = MAPLE_TYPE(pointer) == MAPLE_WITH_GAPS
                             ? (const void *)((const struct maple_arange_64 *)node)->slot
                             : (const void *)node->slot;
    __u64 word = 0;
    __u64 index = 0;
    for (; index < MAPLE_MOST_PIVOTS && pivot + index < slots; index++)
        if (bpf_probe_read_kernel(&word, sizeof(word), pivot + index) || address <= word)
            break;
    bpf_probe_read_kernel(&word, sizeof(word), slots + index);
    return word;
}

INLINE __u64 search_maple_tree(struct mm_struct *memory, __u64 address)
{
    __u64 pointer = (__u64)BPF_CORE_READ(memory, mm_mt.ma_root);
    for (int level = 0; level < MOST_MAPLE_LEVELS; level++) {
        int is_leaf = MAPLE_TYPE(pointer) == MAPLE_LEAF;
        pointer = maple_child(pointer, address);
        if (is_leaf)
            return pointer;
    }
    return 0;
}

INLINE const struct vm_area_struct *area_of_node(__u64 node)
{
    return (const void *)node - bpf_core_field_offset(struct vm_area_struct, vm_rb);
}

/* Gives the node itself if its mapping has the address. */
GLOBAL __u64 red_black_child(__u64 node, __u64 address)
{
    if (!bpf_core_field_exists(((struct vm_area_struct *)0)->vm_rb))
        return 0;
    const struct vm_area_struct *area = area_of_node(node);
    if (address < BPF_CORE_READ(area, vm_start))
        return (__u64)BPF_CORE_READ(area, vm_rb.rb_left);
    return address < BPF_CORE_READ(area, vm_end) ? node
                                                 : (__u64)BPF_CORE_READ(area, vm_rb.rb_right);
}

/* Before Linux 6.1. */
INLINE __u64 search_red_black_tree(struct mm_struct *memory, __u64 address)
{
    __u64 node = (__u64)BPF_CORE_READ(memory, mm_rb.rb_node);
    for (int level = 0; level < MOST_RED_BLACK_LEVELS; level++)
        node = red_black_child(node, address);
    return (__u64)area_of_node(node);
}

/* NULL unless one mapping of a file has the whole range. */
INLINE struct file *file_mapped_at(struct task_struct *task, __u64 address, __u64 size)
{
    struct mm_struct *memory = BPF_CORE_READ(task, mm);
    const struct vm_area_struct *area =
        (const void *)(bpf_core_field_exists(memory->mm_mt)
                           ? search_maple_tree(memory, address)
                           : search_red_black_tree(memory, address));
    return is_mapping_at(area, task, address) && size <= BPF_CORE_READ(area, vm_end) - address
               ? BPF_CORE_READ(area, vm_file)
               : NULL;
}
