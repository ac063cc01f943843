#include "unwind/code/references.h"

#include <elf.h>
#include <sys/param.h>

#include "unwind/code/x86_decode.h"

enum {
    MOST_CODE = 4096,
    X86_CALL = 0xe8,
    X86_JUMP = 0xe9,
    X86_SHORT_JUMP = 0xeb,
    X86_INDIRECT = 0xff,
    X86_INDIRECT_CALL = 2, /* its ModRM's register */
    ARM64_REGISTERS = 32,
};

struct function {
    uint64_t start;
    uint64_t end;
};

static void note_jump(struct function function, uint64_t target, struct code_references *found)
{
    if (target < function.start || target >= function.end)
        found->tail_call = target;
}

static void list_x86(struct span code, struct function function, struct code_references *found)
{
    struct x86_instruction instruction;
    for (size_t at = 0; at < code.size && x86_decode(span_from(code, at), &instruction);) {
        at += instruction.length;
        if (instruction.is_memory && instruction.operand == X86_RIP)
            vector_push(&found->data, function.start + at + instruction.displacement);
        uint8_t opcode = instruction.map ? 0 : instruction.opcode;
        if (opcode == X86_JUMP || opcode == X86_SHORT_JUMP)
            note_jump(function, function.start + at + instruction.immediate, found);
        else if (opcode == X86_CALL)
            vector_push(&found->calls, function.start + at + instruction.immediate);
        else if (opcode == X86_INDIRECT && instruction.reg % 8 == X86_INDIRECT_CALL)
            vector_push(&found->calls, 0);
    }
}

/* adrp gives a page, and adds and a load's offset complete the address. */
static void list_arm64(struct span code, struct function function, struct code_references *found)
{
    uint64_t registers[ARM64_REGISTERS] = {0};
    for (struct cursor cursor = cursor_at(code, 0); cursor_remaining(&cursor) >= 4;) {
        uint64_t address = function.start + cursor.position;
        uint32_t word = cursor_u32(&cursor);
        uint64_t base = registers[(word >> 5) % ARM64_REGISTERS];
        uint64_t offset = word >> 10 & 0xfff;
        if (word >> 26 == 5) {
            note_jump(function, address + ((int32_t)(word << 6) >> 4), found);
        } else if (word >> 26 == 0x25) {
            vector_push(&found->calls, address + ((int32_t)(word << 6) >> 4));
        } else if ((word & 0xfffffc1f) == 0xd63f0000) {
            vector_push(&found->calls, 0);
        } else if ((word & 0x9f000000) == 0x90000000) {
            uint64_t pages = (word >> 5 & 0x7ffff) << 2 | (word >> 29 & 3);
            registers[word % ARM64_REGISTERS] =
                (address & ~0xfffULL) + ((int64_t)(pages << 43) >> 31);
        } else if (base && (word & 0xffc00000) == 0x91000000) {
            registers[word % ARM64_REGISTERS] = base + offset;
            vector_push(&found->data, base + offset);
        } else if (base && (word & 0x3fc00000) == 0x39400000) {
            vector_push(&found->data, base + (offset << (word >> 30)));
        }
    }
}

struct code_references code_references_of(const struct binary *binary, uint64_t start, uint64_t end)
{
    struct code_references found = {0};
    struct span code = span_slice(binary_bytes_at(binary, start), 0, MIN(end - start, MOST_CODE));
    (binary->machine == EM_AARCH64 ? list_arm64 : list_x86)(code, (struct function){start, end},
                                                            &found);
    return found;
}

void code_references_deinit(struct code_references *references)
{
    vector_deinit(&references->calls);
    vector_deinit(&references->data);
}
