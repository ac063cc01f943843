#pragma once

/* struct user_pt_regs, whose layout is ABI, and with which struct pt_regs begins. */
struct saved_registers {
    __u64 x[31];
    __u64 sp, pc, pstate;
};

struct thread_struct {
    struct {
        unsigned long tp_value;
    } __attribute__((preserve_access_index)) uw;
} __attribute__((preserve_access_index));
