/* Facts about the processor that both walkers need. Registers go by their DWARF numbers. */
#pragma once

#if defined(__TARGET_ARCH_x86) || defined(__x86_64__)
#define MACHINE_X86_64 1

#define REGISTER_COUNT 16
#define REGISTER_BASE 3 /* the next choice for code that needs a second frame pointer */
#define REGISTER_FP 6
#define REGISTER_SP 7
#define REGISTER_FIRST_ARGUMENT 5
#define REGISTER_SECOND_ARGUMENT 4
#define CALL_PUSHES 8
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
#define REGISTER_BASE 19
#define REGISTER_FP 29
#define REGISTER_LINK 30
#define REGISTER_SP 31
#define REGISTER_FIRST_ARGUMENT 0
#define REGISTER_SECOND_ARGUMENT 1
#define CALL_PUSHES 0
#define SIGNAL_CONTEXT_OFFSET 128
#define SIGNAL_CONTEXT_FP 416
#define SIGNAL_CONTEXT_LINK 424
#define SIGNAL_CONTEXT_SP 432
#define SIGNAL_CONTEXT_PC 440
/*
 * Pointer authentication signs a return address in the bits that addresses lack. They have 39, 42
 * or 48, as the kernel was built, and a first stack lies at the top of them.
 */
#ifdef __bpf__
#define CODE_ADDRESS_MASK settings.code_address_mask
#else
#include <sys/auxv.h>
#define CODE_ADDRESS_MASK (~0ULL >> __builtin_clzll(getauxval(AT_RANDOM)))
#endif
/* There is none, but an epilogue's rules may still point just below the stack pointer. */
#define RED_ZONE_SIZE 128

#else
#error "bpfprof runs on x86-64 and arm64"
#endif

#define NO_SYSTEM_CALL (-1)

/* The stack_t in a ucontext_t. */
#define SIGNAL_CONTEXT_STACK 16

/* How far generated code has got with its frame, judged by the next eight bytes of instructions. */
enum frame_progress {
    FRAME_IS_SET,    /* the frame pointer is this function's */
    FRAME_IS_ABSENT, /* on entry, or about to return */
    FRAME_IS_PUSHED, /* the caller's frame pointer is saved, but still in the register */
    FRAME_IS_PADDED, /* by one word, and no frame pointer is saved: a trampoline of CPython 3.12 */
};

static inline __attribute__((always_inline)) enum frame_progress
frame_progress(unsigned long long code)
{
#ifdef MACHINE_X86_64
    unsigned first = code & 0xff;
    unsigned three = code & 0xffffff;
    /* push rbp; ret; ret n */
    if (first == 0x55 || first == 0xc3 || first == 0xc2)
        return FRAME_IS_ABSENT;
    /* sub rsp, 8; call rcx; add rsp, 8; ret */
    if (code == 0x8348d1ff08ec8348ULL)
        return FRAME_IS_ABSENT;
    if (code << 8 == 0xc308c48348d1ff00ULL || code << 24 == 0xc308c48348000000ULL)
        return FRAME_IS_PADDED;
    /* HotSpot: a stack probe before push rbp; the poll after pop rbp; its branch before ret */
    if ((code & 0xff00000000ffffffULL) == 0x5500000000248489ULL || three == 0xa73b49 ||
        (code & 0xff00000000ffffULL) == 0xc300000000870fULL)
        return FRAME_IS_ABSENT;
    /* both encodings of mov rbp, rsp */
    return three == 0xe58948 || three == 0xec8b48 ? FRAME_IS_PUSHED : FRAME_IS_SET;
#else
    unsigned first = code;
    /* ret; stp x29, x30, [sp, #n]!; mov x29, sp */
    if (first == 0xd65f03c0 || (first & 0xffc07fff) == 0xa9807bfd)
        return FRAME_IS_ABSENT;
    return first == 0x910003fd ? FRAME_IS_PUSHED : FRAME_IS_SET;
#endif
}

/* The same for a caller, given the bytes from the last of its call. */
static inline __attribute__((always_inline)) enum frame_progress
caller_progress(unsigned long long code)
{
    return frame_progress(code >> 8) == FRAME_IS_PADDED ? FRAME_IS_PADDED : FRAME_IS_SET;
}

/* Given the eight bytes before a return address: a call to an offset, or through a register. */
static inline __attribute__((always_inline)) int ends_with_call(unsigned long long code)
{
#ifdef MACHINE_X86_64
    return (code >> 24 & 0xff) == 0xe8 || (code >> 48 & 0xf8ff) == 0xd0ff;
#else
    unsigned last = code >> 32;
    return last >> 26 == 0x25 || (last & 0xfffffc1f) == 0xd63f0000;
#endif
}

/* A frame pointer further than this from the stack pointer is taken for something else. */
#define MAX_FRAME_POINTER_DISTANCE (1 << 20)
