/*
 * The little that has to be read from machine code, because no table of Go's records it: where the
 * runtime's assembly moves the stack pointer, and which addresses and offsets it uses.
 *
 * This is no disassembler. It recognises a few instructions, by the binary's machine and not the
 * profiler's, and everything else is GO_INSTRUCTION_OTHER.
 */
#pragma once

#include "binary/binary.h"

enum go_instruction_kind {
    GO_INSTRUCTION_OTHER,
    GO_INSTRUCTION_WRITES_SP,
    GO_INSTRUCTION_SETS_FP, /* to the stack pointer; x86-64 only */
    GO_INSTRUCTION_CALL,
    GO_INSTRUCTION_RETURN,
    GO_INSTRUCTION_SYSTEM_CALL,
    GO_INSTRUCTION_STORE,        /* `source` goes to the stack pointer plus `value` */
    GO_INSTRUCTION_LOAD_POINTER, /* a register gets the word at `value` */
    GO_INSTRUCTION_LOAD_ADDRESS, /* a register gets the address `value` */
};

struct go_instruction {
    enum go_instruction_kind kind;
    uint8_t source; /* as the machine encodes it */
    bool is_pair;   /* a store of `source` and the register after it */
    uint64_t value;
};

/* Where a thread keeps its current g, from its thread pointer. */
struct go_tls_slot {
    int64_t offset;
    uint64_t offset_address; /* if not 0, the dynamic loader stores the offset here */
};

struct go_instruction go_decode(const struct binary *binary, uint64_t address);

/* `address` is that of runtime.stackcheck on x86-64, and of runtime.load_g on arm64. */
bool go_decode_tls_slot(const struct binary *binary, uint64_t address, struct go_tls_slot *slot);
