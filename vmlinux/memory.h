/* The kernel's types for a process's mappings, and for a page fault in one. */
#pragma once

#include "kernel.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

#define MAPLE_MOST_PIVOTS 15

struct maple_range_64 {
    unsigned long pivot[MAPLE_MOST_PIVOTS];
    void *slot[MAPLE_MOST_PIVOTS + 1];
};

struct maple_arange_64 {
    void *slot[1];
};

struct rb_node {
    struct rb_node *rb_right;
    struct rb_node *rb_left;
};

struct vm_area_struct {
    unsigned long vm_start;
    unsigned long vm_end;
    struct mm_struct *vm_mm;
    struct file *vm_file;
    struct rb_node vm_rb; /* before Linux 6.1 */
};

struct vm_fault {
    struct vm_area_struct *vma;
    unsigned long address;
    struct {
        unsigned long pmd;
    } * pmd;
    struct {
        unsigned long pte;
    } orig_pte;
};

#pragma clang attribute pop
