/* Everything that the BPF side does differently on each processor. */
#pragma once

#include "bpf/core/maps.h"

#define CALL_CLONE3 435

#ifdef MACHINE_X86_64

#define ALL_REGISTERS 0xffffU
#define CALL_RESTART 219
#define SELF_INTERRUPT_TRACEPOINT "irq_work_entry"

INLINE int is_user_mode(const struct saved_registers *saved)
{
    return saved->cs & 3;
}

INLINE int is_32_bit(const struct saved_registers *saved)
{
    return (saved->cs & 0xffff) == 0x23;
}

/* `syscall` leaves its return address in rcx; exec and signals, which move the PC, do not. */
INLINE int is_in_system_call(const struct saved_registers *saved)
{
    return (__s64)saved->orig_ax >= 0 && saved->cx == saved->ip;
}

INLINE void position_at_leaf(const struct saved_registers *saved, struct walk_position *position)
{
    __u64 *registers = position->registers;
    registers[0] = saved->ax;
    registers[1] = saved->dx;
    registers[2] = saved->cx;
    registers[3] = saved->bx;
    registers[4] = saved->si;
    registers[5] = saved->di;
    registers[6] = saved->bp;
    registers[7] = saved->sp;
    registers[8] = saved->r8;
    registers[9] = saved->r9;
    registers[10] = saved->r10;
    registers[11] = saved->r11;
    registers[12] = saved->r12;
    registers[13] = saved->r13;
    registers[14] = saved->r14;
    registers[15] = saved->r15;
    /* A system call can be its function's last instruction, so it counts as a call. */
    position->is_exact = !is_in_system_call(saved);
    position->address = saved->ip - !position->is_exact;
    position->known = ALL_REGISTERS;
}

INLINE __u64 thread_pointer(struct task_struct *task)
{
    return BPF_CORE_READ(task, thread.fsbase);
}

INLINE __u64 program_counter(const struct saved_registers *saved)
{
    return saved->ip;
}

INLINE void set_program_counter(struct saved_registers *saved, __u64 address)
{
    saved->ip = address;
}

INLINE int system_call_number(const struct saved_registers *saved, const struct pt_regs *place)
{
    return is_32_bit(saved) ? NO_SYSTEM_CALL : (int)saved->orig_ax;
}

INLINE __u64 first_argument(const struct saved_registers *saved)
{
    return saved->di;
}

INLINE __u64 second_argument(const struct saved_registers *saved)
{
    return saved->si;
}

INLINE __u64 third_argument(const struct saved_registers *saved)
{
    return saved->dx;
}

INLINE __u64 last_preserved_register(const struct saved_registers *saved)
{
    return saved->r15;
}

INLINE int is_returning_from_clone(const struct saved_registers *saved)
{
    /* Once back in user mode, only rcx shows that a system call came just before. */
    int is_in_clone = saved->orig_ax == 56 || saved->orig_ax == CALL_CLONE3;
    return (is_in_clone || ((__s64)saved->orig_ax < 0 && saved->ip - saved->cx < 16)) &&
           saved->ax == 0;
}

#else

#define ALL_REGISTERS 0xffffffffU
#define CALL_RESTART 128
#define SELF_INTERRUPT_TRACEPOINT "ipi_entry"

INLINE int is_32_bit(const struct saved_registers *saved)
{
    return saved->pstate & 0x10;
}

INLINE int is_user_mode(const struct saved_registers *saved)
{
    return (saved->pstate & 0xf) == 0;
}

INLINE void position_at_leaf(const struct saved_registers *saved, struct walk_position *position)
{
    __builtin_memcpy(position->registers, saved->x, sizeof(saved->x));
    position->registers[REGISTER_SP] = saved->sp;
    position->is_exact = 1;
    position->address = saved->pc;
    position->known = ALL_REGISTERS;
}

INLINE __u64 thread_pointer(struct task_struct *task)
{
    return BPF_CORE_READ(task, thread.uw.tp_value);
}

INLINE __u64 program_counter(const struct saved_registers *saved)
{
    return saved->pc;
}

INLINE void set_program_counter(struct saved_registers *saved, __u64 address)
{
    saved->pc = address;
}

INLINE int system_call_number(const struct saved_registers *saved, const struct pt_regs *place)
{
    return is_32_bit(saved) ? NO_SYSTEM_CALL : BPF_CORE_READ(place, syscallno);
}

INLINE __u64 first_argument(const struct saved_registers *saved)
{
    return saved->x[0];
}

INLINE __u64 second_argument(const struct saved_registers *saved)
{
    return saved->x[1];
}

INLINE __u64 third_argument(const struct saved_registers *saved)
{
    return saved->x[2];
}

INLINE __u64 last_preserved_register(const struct saved_registers *saved)
{
    return saved->x[28];
}

INLINE int is_returning_from_clone(const struct saved_registers *saved)
{
    return (saved->x[8] == 220 || saved->x[8] == CALL_CLONE3) && saved->x[0] == 0;
}

#endif

/* A stack with guard pages is of whole pages, and sanitizers enlarge it. */
INLINE __u64 kernel_stack_size(struct task_struct *task)
{
    if (!bpf_core_field_exists(task->stack_vm_area))
        return THREAD_SIZE;
    __u64 size = (__u64)BPF_CORE_READ(task, stack_vm_area, nr_pages) * settings.page_size;
    /* The first CPU's idle task has no such area. */
    return size ?: settings.page_size > THREAD_SIZE ? settings.page_size : THREAD_SIZE;
}

/* Where the task's registers went when it entered the kernel: the top of its kernel stack. */
INLINE const void *user_registers_by_layout(struct task_struct *task)
{
    __u64 size = kernel_stack_size(task);
    return (char *)BPF_CORE_READ(task, stack) + size - bpf_core_type_size(struct pt_regs);
}

/* Interrupts and the softirqs that follow them have a stack of their own. */
INLINE int is_on_task_stack(struct task_struct *task, __u64 sp)
{
    __u64 stack = (__u64)BPF_CORE_READ(task, stack);
    return sp - stack < kernel_stack_size(task);
}

INLINE int has_task_pt_regs(void)
{
    return bpf_core_enum_value_exists(enum bpf_func_id, BPF_FUNC_task_pt_regs);
}

/* Kernels that keep them elsewhere (FRED) all have the helper. */
INLINE const void *current_user_registers(struct task_struct *task)
{
    if (has_task_pt_regs())
        return (const void *)bpf_task_pt_regs(bpf_get_current_task_btf());
    return user_registers_by_layout(task);
}
