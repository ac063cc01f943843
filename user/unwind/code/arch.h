/* What user space knows of the processor's instructions. One arch_*.c is compiled in. */
#pragma once

#include <elf.h>

#include "machine.h"
#include "unwind/code/code_view.h"
#include "unwind/code/emulation.h"

#ifdef MACHINE_X86_64
enum {
    NATIVE_MACHINE = EM_X86_64,
    RETURN_COLUMN = 16,
    PC_COLUMN = 16,
    RETURN_SIZE = 1,
    /* Where code may keep its old stack pointer. In rdi, rsi or rdx it is another stack's. */
    STACK_KEEPERS = 0xff0b,
    RESULT_REGISTER = 1, /* rax's bit */
};
#else
enum {
    NATIVE_MACHINE = EM_AARCH64,
    RETURN_COLUMN = REGISTER_LINK,
    PC_COLUMN = 32,
    RETURN_SIZE = 4,
    STACK_KEEPERS = 0,
    RESULT_REGISTER = 0,
};
#endif

/* Where a register is in a signal's ucontext_t. */
unsigned arch_context_offset(unsigned number);

/* Whether the address is in the code that a signal handler returns to. */
bool arch_is_signal_return(struct code_view view, uint64_t address);

/* Whether the address follows the call with which musl starts a thread. */
bool arch_is_thread_start(struct code_view view, uint64_t return_address);

/* Whether the bytes start with a return of RETURN_SIZE. */
bool arch_is_return(struct span code);

/* Whether the bytes seem to hold a system call. */
bool arch_has_system_call(struct span code);

/* Whether a call ends at the address. `target` is 0 if the call is indirect, or to a PLT stub. */
bool arch_follows_call(struct code_view view, uint64_t return_address, uint64_t *target);

/* Whether the address follows something with which a function can end. */
bool arch_may_start_function(struct code_view view, uint64_t address);

/* The length of the first instruction if it has no effect that is followed, and otherwise 0. */
size_t arch_inert_length(struct span code);

/* Applies the instruction at the start of `code`, and moves the emulation's address past it. */
enum instruction_effect arch_emulate(struct emulation *emulation, struct span code,
                                     uint64_t *target);

/* Whether it is in a function that has yet to have a subroutine build its frame, as V8's do. */
bool arch_awaits_frame(struct code_view view, uint64_t address);
