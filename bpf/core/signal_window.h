/*
 * To enter or leave a signal handler, the kernel rewrites a thread's saved registers one by one.
 * In between they are partly the handler's and partly the interrupted code's, and a walk would
 * find false callers. The signal's frame is complete by then, and tells the two sets apart.
 */
#pragma once

#include "bpf/core/arch.h"

/* Zero if it cannot be read. */
INLINE __u64 user_word(__u64 address)
{
    __u64 word;
    bpf_probe_read_user(&word, sizeof(word), (void *)address);
    return word;
}

#ifdef MACHINE_X86_64

#define CALL_SIGRETURN 15
#define SIGNAL_CONTEXT_CS 184
#define SIGNAL_CONTEXT_SIZE 304
#define LOWEST_ADDRESS 65536
#define LONGEST_TRAMPOLINE 32

/*
 * Compilers reorder the kernel's stores, but rax is cleared and rsi is pointed at the siginfo_t
 * before the PC and the stack pointer move. The ucontext_t lies just under the siginfo_t.
 */
INLINE int is_entering_handler(const struct saved_registers *saved)
{
    __u64 context = saved->si - SIGNAL_CONTEXT_SIZE;
    return saved->ax == 0 && context % 16 == 0 && (__s64)context > LOWEST_ADDRESS &&
           (__u16)user_word(context + SIGNAL_CONTEXT_CS) == (__u16)saved->cs &&
           (user_word(context + SIGNAL_CONTEXT_SP) == saved->sp ||
            user_word(context + SIGNAL_CONTEXT_PC) == saved->ip);
}

/* While they are intact, the address that the handler returned to lies just under the stack. */
INLINE int is_leaving_handler(const struct saved_registers *saved, struct task_struct *task)
{
    return saved->orig_ax == CALL_SIGRETURN &&
           (!is_in_system_call(saved) || saved->ip - user_word(saved->sp - 8) > LONGEST_TRAMPOLINE);
}

#else

#define CALL_SIGRETURN 139
#define LAST_SIGNAL 64
/* A frame's first extension holds the floating-point registers, and starts with this number. */
#define FRAME_MAGIC 0x46508001
#define FRAME_MAGIC_OFFSET 592
/* The handler's frame pointer is this far above its stack pointer, unless vectors are very long. */
#define FRAME_SIZE 4688

INLINE int is_signal_frame(__u64 frame)
{
    return (__u32)user_word(frame + FRAME_MAGIC_OFFSET) == FRAME_MAGIC;
}

/* Whether any register that a walk starts from still has the value that is saved in the frame. */
INLINE int is_half_set_for(const struct saved_registers *saved, __u64 frame)
{
    __u64 context = frame + SIGNAL_CONTEXT_OFFSET;
    return is_signal_frame(frame) &&
           (user_word(context + SIGNAL_CONTEXT_SP) == saved->sp ||
            user_word(context + SIGNAL_CONTEXT_PC) == saved->pc ||
            user_word(context + SIGNAL_CONTEXT_FP) == saved->x[REGISTER_FP] ||
            user_word(context + SIGNAL_CONTEXT_LINK) == saved->x[REGISTER_LINK]);
}

/* The signal's number is set first. Either pointer may be the next to lead to the frame. */
INLINE int is_entering_handler(const struct saved_registers *saved)
{
    __u64 fp = saved->x[REGISTER_FP];
    return saved->x[0] - 1 < LAST_SIGNAL &&
           (is_half_set_for(saved, saved->sp) ||
            (fp - saved->sp > FRAME_SIZE && is_half_set_for(saved, fp - FRAME_SIZE)));
}

/* The trampoline's caller is found from the stack pointer alone, which is restored before the PC.
 */
INLINE int is_leaving_handler(const struct saved_registers *saved, struct task_struct *task)
{
    return system_call_number(saved, current_user_registers(task)) == CALL_SIGRETURN &&
           !is_signal_frame(saved->sp);
}

#endif

/* For the current task. */
GLOBAL int is_in_signal_window(__u32 slot)
{
    struct walk *walk = walk_of(slot);
    return walk &&
           (is_entering_handler(&walk->saved) || is_leaving_handler(&walk->saved, walk->task));
}
