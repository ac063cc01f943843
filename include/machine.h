/* Facts about the processor that both walkers need. Registers go by their DWARF numbers. */
#pragma once

#if defined(__TARGET_ARCH_x86) || defined(__x86_64__)
#define MACHINE_X86_64 1

#define REGISTER_COUNT 16
#define REGISTER_FP 6
#define REGISTER_SP 7
/* Where the kernel puts a signal's context, from the trampoline's stack pointer, and what is in it.
 */
#define SIGNAL_CONTEXT_OFFSET 0
#define SIGNAL_CONTEXT_FP 120
#define SIGNAL_CONTEXT_SP 160
#define SIGNAL_CONTEXT_PC 168
#define CODE_ADDRESS_MASK (~0ULL)
#define RED_ZONE_SIZE 128

#elif defined(__TARGET_ARCH_arm64) || defined(__aarch64__)
#define MACHINE_ARM64 1

#define REGISTER_COUNT 32
#define REGISTER_FP 29
#define REGISTER_LINK 30
#define REGISTER_SP 31
#define SIGNAL_CONTEXT_OFFSET 128
#define SIGNAL_CONTEXT_FP 416
#define SIGNAL_CONTEXT_LINK 424
#define SIGNAL_CONTEXT_SP 432
#define SIGNAL_CONTEXT_PC 440
/* Pointer authentication signs a return address in the bits above these. */
#define CODE_ADDRESS_MASK ((1ULL << 48) - 1)
/* There is none, but an epilogue's rules may still point just below the stack pointer. */
#define RED_ZONE_SIZE 128

#else
#error "bpfprof runs on x86-64 and arm64"
#endif

/* The stack_t in a ucontext_t. */
#define SIGNAL_CONTEXT_STACK 16
