/* One instruction, as far as choosing where to probe needs. Whatever is unsure is the worst. */
#pragma once

#include "base/cursor.h"
#include "probe_site.h"

enum instruction_flow {
    FLOW_NEXT,
    FLOW_CALL,
    FLOW_BRANCH, /* to `target`, or to the next */
    FLOW_JUMP,
    FLOW_TABLE, /* a jump through a register, perhaps within the function */
    FLOW_RETURN,
    FLOW_NOWHERE, /* a trap, or a jump through the PLT */
};

/* Registers go by their place among those that the kernel saves. */
struct instruction {
    uint64_t address;
    uint64_t target;
    uint8_t length;
    enum instruction_flow flow;
    uint8_t condition; /* under which a branch is taken; its opposite differs in the lowest bit */
    bool is_emulated;  /* by the kernel, under a probe */
    bool is_nop;       /* which only some kernels emulate */
    uint64_t written;  /* a bit for each register, the stack pointer apart */
    bool loses_stack;  /* it changes the stack pointer, by more than `stack_change` tells */
    int32_t stack_change;
    /* If it only sets a register to another plus a number. The source may be SITE_RESULT_IS_ZERO.
     */
    bool is_copy;
    uint8_t source;
    int32_t addend;
};

extern const uint8_t result_register;
extern const uint8_t first_argument_register;

/* The registers that hold the first arguments, and those that belong to the caller. */
uint64_t registers_kept_at_entry(unsigned argument_count);

bool instruction_decode(struct span code, uint64_t address, struct instruction *instruction);
