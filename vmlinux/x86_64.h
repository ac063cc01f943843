#pragma once

/* struct pt_regs, whose layout is ABI. */
struct saved_registers {
    __u64 r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
    __u64 orig_ax, ip, cs, flags, sp, ss;
};

struct thread_struct {
    unsigned long fsbase;
} __attribute__((preserve_access_index));
