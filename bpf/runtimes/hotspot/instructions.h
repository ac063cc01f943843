/* The registers and the instructions with which HotSpot builds and leaves frames. */
#pragma once

#include "bpf/runtimes/hotspot/structures.h"

enum hotspot_progress {
    HOTSPOT_FRAME_WHOLE,
    HOTSPOT_FRAME_ABSENT,
    HOTSPOT_FRAME_PUSHED,   /* only the return address and the frame pointer are on the stack */
    HOTSPOT_FRAME_RESERVED, /* it has its size, but nothing has been saved in it */
};

/* Around an address: the four bytes before it, and the sixteen from it on. */
struct hotspot_code {
    __u32 before;
    __u64 first;
    __u64 second;
};

enum hotspot_exit {
    HOTSPOT_NOT_LEAVING,
    HOTSPOT_LEAVING_BEFORE_POP, /* the return address is still on the stack */
    HOTSPOT_LEAVING_BEFORE_SP,  /* the caller's stack pointer is still to be restored */
    HOTSPOT_LEAVING,
};

#ifdef MACHINE_X86_64

#define HOTSPOT_METHOD_REGISTER 3 /* rbx */
#define HOTSPOT_BYTECODE_REGISTER 13
#define HOTSPOT_ENTRY_RETURN_REGISTER 0 /* rax */
#define HOTSPOT_EXIT_RETURN_REGISTER 13
#define HOTSPOT_EXIT_SP_REGISTER 3
#define HOTSPOT_COPY_SP_TO_SENDER 0xec8b4c /* mov r13, rsp */

HOTSPOT_SHARED enum hotspot_progress hotspot_prologue_progress(const struct hotspot_code *code)
{
    __u32 three = code->first & 0xffffff;
    /* push rbp; a probe of the stack */
    if ((three & 0xff) == 0x55 || three == 0x248489)
        return HOTSPOT_FRAME_ABSENT;
    /* mov rbp, rsp */
    if (three == 0xec8b48)
        return HOTSPOT_FRAME_PUSHED;
    /* sub rsp, n: after either of those, or by itself */
    if (three == 0xec8348 || three == 0xec8148)
        return code->before >> 24 == 0x55 || code->before >> 8 == 0xec8b48 ? HOTSPOT_FRAME_PUSHED
                                                                           : HOTSPOT_FRAME_ABSENT;
    /* mov [rsp + n], rbp */
    return three == 0x6c8948 || three == 0xac8948 ? HOTSPOT_FRAME_RESERVED : HOTSPOT_FRAME_WHOLE;
}

/* Between pop rbp and ret there is a poll for a safepoint, of which each release has its own. */
HOTSPOT_SHARED enum hotspot_progress hotspot_epilogue_progress(const struct hotspot_code *code)
{
    const __u32 test_r10_and_return = 0xc3028541;
    __u32 three = code->first & 0xffffff;
    __u64 around_offset = code->first & 0xff00000000ffffULL;
    if ((three & 0xff) == 0x5d)
        return HOTSPOT_FRAME_PUSHED;
    /* ret; cmp rsp, [r15 + n]; ja and ret; test eax, [rip + n] and ret */
    if ((three & 0xff) == 0xc3 || three == 0xa73b49 || three == 0x673b49 ||
        around_offset == 0xc300000000870fULL || around_offset == 0xc3000000000585ULL)
        return HOTSPOT_FRAME_ABSENT;
    /* The test through r10, and the three ways to load r10 for it. */
    __u32 test = three == 0x578b4d            ? code->first >> 32
                 : three == 0x978b4d          ? code->first >> 56 | code->second << 8
                 : (three & 0xffff) == 0xba49 ? code->second >> 16
                                              : code->first;
    return test == test_r10_and_return ? HOTSPOT_FRAME_ABSENT : HOTSPOT_FRAME_WHOLE;
}

/* How far the instruction jumps, if it may go to another blob; or 0. */
HOTSPOT_SHARED __s64 hotspot_jump_distance(__u64 code)
{
    return (code & 0xff) == 0xe9 ? (__s64)(__s32)(code >> 8) + 5 : 0;
}

/* An adapter ends with moves to and from the stack, mov rcx, [rbx + n], and jmp rcx. */
HOTSPOT_SHARED int hotspot_is_moving_arguments(__u64 code)
{
    if ((code & 0xffffff) == 0x4b8b48 || (code & 0xffff) == 0xe1ff)
        return 1;
    /* Past the prefixes: movss and movsd, and the moves of whole numbers. */
    if ((code & 0xfe) == 0xf2 || (code & 0xff) == 0xc5)
        return 1;
    code >>= (code & 0xf0) == 0x40 ? 8 : 0;
    return ((code & 0xfd) == 0x89 || (code & 0xff) == 0x63) && (code & 0xff0700) == 0x240400;
}

/* JDK 25 clears a flag of the thread's on the way out: mov byte [r15 + n], 0. */
#define HOTSPOT_FLAG_STORE_SIZE 8

HOTSPOT_SHARED int hotspot_is_flag_store(__u64 code)
{
    return (code & 0xffffff) == 0x87c641;
}

/* An interpreted method ends with: leave; pop r13; mov rsp, rbx; jmp r13. */
HOTSPOT_SHARED enum hotspot_exit hotspot_exit_progress(__u64 code, int returns_to_code)
{
    if ((code & 0xffffffffffULL) == 0xe38b485d41ULL)
        return HOTSPOT_LEAVING_BEFORE_POP;
    if (!returns_to_code)
        return HOTSPOT_NOT_LEAVING;
    return (code & 0xffffff) == 0xe38b48 ? HOTSPOT_LEAVING_BEFORE_SP : HOTSPOT_LEAVING;
}

#else

#define HOTSPOT_METHOD_REGISTER 12
#define HOTSPOT_BYTECODE_REGISTER 22
#define HOTSPOT_ENTRY_RETURN_REGISTER REGISTER_LINK
#define HOTSPOT_EXIT_RETURN_REGISTER REGISTER_LINK
#define HOTSPOT_EXIT_SP_REGISTER 20

#define HOTSPOT_RETURN 0xd65f03c0
#define HOTSPOT_JUMP_TO_X8 0xd61f0100
#define HOTSPOT_PUSH_PAIR 0xa9bf7bfd     /* stp x29, x30, [sp, #-16]! */
#define HOTSPOT_POP_PAIR 0xa8c17bfd      /* ldp x29, x30, [sp], #16 */

HOTSPOT_SHARED enum hotspot_progress hotspot_prologue_progress(const struct hotspot_code *code)
{
    __u32 next = code->first;
    /* stp x29, x30, [sp, #n] */
    if ((next & 0xffc07fff) == 0xa9007bfd)
        return HOTSPOT_FRAME_RESERVED;
    if (code->before == HOTSPOT_PUSH_PAIR || code->before == 0x910003fd /* mov x29, sp */)
        return (next & 0xff8003ff) == 0xd10003ff || next == 0x910003fd ? HOTSPOT_FRAME_PUSHED
                                                                       : HOTSPOT_FRAME_WHOLE;
    /* sub sp, sp, #n; the two instructions that probe the stack */
    if (next == HOTSPOT_PUSH_PAIR || (next & 0xff8003ff) == 0xd10003ff ||
        (next & 0xff8003ff) == 0xd10003e9 || next == 0xf900013f)
        return HOTSPOT_FRAME_ABSENT;
    return HOTSPOT_FRAME_WHOLE;
}

/* The frame is gone by the poll for a safepoint, which is at most three instructions before ret. */
HOTSPOT_SHARED enum hotspot_progress hotspot_epilogue_progress(const struct hotspot_code *code)
{
    const __u32 next[] = {code->first, code->first >> 32, code->second, code->second >> 32};
    if (next[0] == HOTSPOT_POP_PAIR)
        return HOTSPOT_FRAME_PUSHED;
    /* To a far stub: adrp x8, n; add x8, x8, #n; br x8. */
    if (next[0] == HOTSPOT_JUMP_TO_X8 ||
        (next[1] == HOTSPOT_JUMP_TO_X8 && (next[0] & 0xffc003ff) == 0x91000108) ||
        (next[2] == HOTSPOT_JUMP_TO_X8 && (next[0] & 0x9f00001f) == 0x90000008))
        return HOTSPOT_FRAME_ABSENT;
    for (int i = 0; i < 4; i++) {
        /* add sp, sp, #n */
        if (next[i] == HOTSPOT_POP_PAIR || (next[i] & 0xff8003ff) == 0x910003ff)
            break;
        if (next[i] == HOTSPOT_RETURN)
            return HOTSPOT_FRAME_ABSENT;
    }
    return HOTSPOT_FRAME_WHOLE;
}

/* How far the instruction jumps, if it may go to another blob; or 0. */
HOTSPOT_SHARED __s64 hotspot_jump_distance(__u64 code)
{
    return (code & 0xfc000000) == 0x14000000 ? (__s32)((__u32)code << 6) >> 4 : 0;
}

/* ldr x8, [x12, #n]; br x8 */
HOTSPOT_SHARED int hotspot_is_entering_interpreter(__u64 code)
{
    return (code & 0xffffffffffc003ffULL) == 0xd61f0100f9400188ULL;
}

/* An adapter ends with moves to and from the stack, mov x20, sp, and those two. */
HOTSPOT_SHARED int hotspot_is_moving_arguments(__u64 code)
{
    /* Two arguments may go in one stp. Registers that are only being saved are in their order. */
    __u64 first = code & 31;
    __u64 second = code >> 10 & 31;
    int is_pair = (code & 0xffc003e0) == 0xa90003e0 && second != first + 1 && second != 31;
    return (code & 0x3b0003e0) == 0x390003e0 || is_pair || (__u32)code == 0x910003f4 ||
           hotspot_is_entering_interpreter(code);
}

/* Around the barrier at an adapter's entry. The collector's part of it may push a pair too. */
#define HOTSPOT_BARRIER_START 0xa9bf7fea /* stp x10, xzr, [sp, #-16]! */
#define HOTSPOT_BARRIER_END 0xa8c17fea
#define HOTSPOT_BARRIER_REACH 8 /* of its usual path from either end, in instructions */

/* JDK 25 clears a flag of the thread's on the way out: strb wzr, [x28, #n]. */
#define HOTSPOT_FLAG_STORE_SIZE 4

HOTSPOT_SHARED int hotspot_is_flag_store(__u64 code)
{
    return (code & 0xffc003ff) == 0x3900039f;
}

/* An interpreted method ends with: ldp x29, x30, [sp], #16; and sp, x20, #-16; ret. */
HOTSPOT_SHARED enum hotspot_exit hotspot_exit_progress(__u64 code, int returns_to_code)
{
    if (returns_to_code && (__u32)code == 0x927cee9f)
        return HOTSPOT_LEAVING_BEFORE_SP;
    return returns_to_code && (__u32)code == HOTSPOT_RETURN ? HOTSPOT_LEAVING : HOTSPOT_NOT_LEAVING;
}

#endif
