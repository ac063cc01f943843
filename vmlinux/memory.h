/* The kernel's types for a page fault and the file behind it. */
#pragma once

#include "kernel.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct vm_area_struct {
    unsigned long vm_start;
    unsigned long vm_end;
    struct mm_struct *vm_mm;
    struct file *vm_file;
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
