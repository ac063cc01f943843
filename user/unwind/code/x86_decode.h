/* Splits 64-bit x86 code into instructions, as far as following the stack needs. */
#pragma once

#include "base/cursor.h"

enum x86_register {
    X86_RSP = 4,
    X86_RBP = 5,
    X86_NO_REGISTER = 16,
    X86_RIP,
};

struct x86_instruction {
    uint8_t length;
    uint8_t map; /* 0 for one-byte opcodes, 1 after 0F, 2 after 0F 38, 3 after 0F 3A */
    uint8_t opcode;
    bool is_wide;
    bool is_vector;
    bool is_memory;
    bool is_indexed;
    uint8_t reg;     /* ModRM's, or the opcode's own; in a group, its low bits pick the operation */
    uint8_t operand; /* the other register, or the base of the address */
    int64_t displacement;
    int64_t immediate;
};

bool x86_decode(struct span code, struct x86_instruction *instruction);
