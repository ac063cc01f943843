/* What user space knows of the processor's instructions. One arch_*.c is compiled in. */
#pragma once

#include <elf.h>

#include "binary/binary.h"
#include "machine.h"
#include "unwind/code/emulation.h"

#ifdef MACHINE_X86_64
enum {
    NATIVE_MACHINE = EM_X86_64,
    RETURN_COLUMN = 16,
    PC_COLUMN = 16,
};
#else
enum {
    NATIVE_MACHINE = EM_AARCH64,
    RETURN_COLUMN = REGISTER_LINK,
    PC_COLUMN = 32,
};
#endif

/* Where a register is in a signal's ucontext_t. */
unsigned arch_context_offset(unsigned number);

/* Whether the address is in the code that a signal handler returns to. */
bool arch_is_signal_return(const struct binary *binary, uint64_t address);

/* Whether the address follows the call with which musl starts a thread. */
bool arch_is_thread_start(const struct binary *binary, uint64_t return_address);

/* Whether a call ends at the address. `target` is 0 if the call is indirect, or to a PLT stub. */
bool arch_follows_call(const struct binary *binary, uint64_t return_address, uint64_t *target);

/* Whether the address follows something with which a function can end. */
bool arch_may_start_function(const struct binary *binary, uint64_t address);

/* Applies the instruction at the start of `code`, and moves the emulation's address past it. */
enum instruction_effect arch_emulate(struct emulation *emulation, struct span code,
                                     uint64_t *target);
