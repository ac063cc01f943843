#include "runtimes/go/binary/code.h"

#include <elf.h>

enum {
    X86_SP = 4,
    X86_FP = 5,
    X86_MOVE_TO_MEMORY = 0x89,
    X86_MOVE = 0x8b,
    X86_LOAD_ADDRESS = 0x8d,
    X86_FS_PREFIX = 0x64,
    ARM64_SP = 31,
    ARM64_TEMPORARY = 27,
};

static int64_t sign_extend(uint64_t value, unsigned bits)
{
    return (int64_t)(value << (64 - bits)) >> (64 - bits);
}

/* An x86-64 instruction with a 64-bit operand, read up to its ModRM byte. */
struct x86_operation {
    uint8_t opcode;
    uint8_t mode;
    uint8_t reg;
    uint8_t base;
    bool is_rip_relative;
};

static bool read_x86_operation(struct cursor *cursor, struct x86_operation *operation)
{
    uint8_t prefix = cursor_u8(cursor);
    operation->opcode = cursor_u8(cursor);
    uint8_t operands = cursor_u8(cursor);
    operation->mode = operands >> 6;
    operation->reg = (operands >> 3 & 7) | (prefix & 4) << 1;
    operation->base = (operands & 7) | (prefix & 1) << 3;
    operation->is_rip_relative = (operands & 0xc7) == 5;
    return (prefix & 0xf8) == 0x48 && !cursor->failed;
}

static bool x86_writes_sp(struct x86_operation operation)
{
    enum {
        ADD_TO = 0x01,
        ADD = 0x03,
        SUBTRACT_FROM = 0x29,
        SUBTRACT = 0x2b,
        COMPARISON = 7
    };
    enum {
        WITH_IMMEDIATE = 0x81,
        WITH_SMALL_IMMEDIATE = 0x83
    };
    bool base_is_sp = operation.mode == 3 && operation.base == X86_SP;
    switch (operation.opcode) {
    case X86_MOVE:
    case X86_LOAD_ADDRESS:
    case ADD:
    case SUBTRACT:
        return operation.reg == X86_SP;
    case X86_MOVE_TO_MEMORY:
    case ADD_TO:
    case SUBTRACT_FROM:
        return base_is_sp;
    case WITH_IMMEDIATE:
    case WITH_SMALL_IMMEDIATE:
        return base_is_sp && operation.reg != COMPARISON;
    default:
        return false;
    }
}

static bool is_x86_call(struct cursor cursor)
{
    uint8_t opcode = cursor_u8(&cursor);
    if (opcode == 0x41)
        opcode = cursor_u8(&cursor);
    return opcode == 0xe8 || (opcode == 0xff && (cursor_u8(&cursor) & 0x38) == 0x10);
}

static struct go_instruction decode_x86(struct cursor cursor, uint64_t address)
{
    struct cursor start = cursor;
    struct x86_operation operation;
    if (is_x86_call(start))
        return (struct go_instruction){.kind = GO_INSTRUCTION_CALL};
    uint8_t first = cursor_u8(&start);
    if (first == 0xc3)
        return (struct go_instruction){.kind = GO_INSTRUCTION_RETURN};
    if (first == 0x0f && cursor_u8(&start) == 0x05)
        return (struct go_instruction){.kind = GO_INSTRUCTION_SYSTEM_CALL};
    if (!read_x86_operation(&cursor, &operation))
        return (struct go_instruction){0};
    if (x86_writes_sp(operation))
        return (struct go_instruction){.kind = GO_INSTRUCTION_WRITES_SP};
    if (operation.opcode == X86_MOVE_TO_MEMORY && operation.mode == 3 && operation.reg == X86_SP &&
        operation.base == X86_FP)
        return (struct go_instruction){.kind = GO_INSTRUCTION_SETS_FP};
    if (operation.is_rip_relative) {
        uint64_t target = address + 7 + (int32_t)cursor_u32(&cursor);
        if (operation.opcode == X86_LOAD_ADDRESS)
            return (struct go_instruction){.kind = GO_INSTRUCTION_LOAD_ADDRESS, .value = target};
        if (operation.opcode == X86_MOVE)
            return (struct go_instruction){.kind = GO_INSTRUCTION_LOAD_POINTER, .value = target};
    }
    if (operation.opcode == X86_MOVE_TO_MEMORY && operation.mode <= 1 && operation.base == X86_SP &&
        cursor_u8(&cursor) == 0x24)
        return (struct go_instruction){.kind = GO_INSTRUCTION_STORE,
                                       .source = operation.reg,
                                       .value = operation.mode ? cursor_u8(&cursor) : 0};
    return (struct go_instruction){0};
}

/* adrp gives a page, and the next instruction adds to it or loads from it. */
static struct go_instruction decode_arm64_pair(uint32_t word, uint32_t next, uint64_t address)
{
    if ((word & 0x9f000000) != 0x90000000 || (next >> 5 & 31) != (word & 31))
        return (struct go_instruction){0};
    uint64_t pages = sign_extend((word >> 5 & 0x7ffff) << 2 | (word >> 29 & 3), 21);
    uint64_t page = (address & ~0xfffULL) + (pages << 12);
    uint64_t offset = next >> 10 & 0xfff;
    if ((next & 0xffc00000) == 0x91000000)
        return (struct go_instruction){.kind = GO_INSTRUCTION_LOAD_ADDRESS, .value = page + offset};
    if ((next & 0xffc00000) == 0xf9400000)
        return (struct go_instruction){.kind = GO_INSTRUCTION_LOAD_POINTER,
                                       .value = page + 8 * offset};
    return (struct go_instruction){0};
}

static struct go_instruction decode_arm64(struct cursor cursor, uint64_t address)
{
    uint32_t word = cursor_u32(&cursor);
    uint32_t next = cursor_u32(&cursor);
    uint8_t target = word & 31;
    bool base_is_sp = (word >> 5 & 31) == ARM64_SP;
    bool adds = (word & 0xbf800000) == 0x91000000 || (word & 0xbfe00000) == 0x8b200000;
    bool updates_base = (word & 0xffa00400) == 0xf8000400 || (word & 0xfe800000) == 0xa8800000;
    if ((adds && target == ARM64_SP) || (updates_base && base_is_sp))
        return (struct go_instruction){.kind = GO_INSTRUCTION_WRITES_SP};
    if ((word & 0xfc000000) == 0x94000000 || (word & 0xfffffc1f) == 0xd63f0000)
        return (struct go_instruction){.kind = GO_INSTRUCTION_CALL};
    if (word == 0xd65f03c0)
        return (struct go_instruction){.kind = GO_INSTRUCTION_RETURN};
    if (word == 0xd4000001)
        return (struct go_instruction){.kind = GO_INSTRUCTION_SYSTEM_CALL};
    if ((word & 0xffc00000) == 0xf9000000 && base_is_sp)
        return (struct go_instruction){GO_INSTRUCTION_STORE, target, false,
                                       (word >> 10 & 0xfff) * 8ULL};
    if ((word & 0xffc00000) == 0xa9000000 && base_is_sp)
        return (struct go_instruction){GO_INSTRUCTION_STORE, target,
                                       (word >> 10 & 31) == target + 1U,
                                       sign_extend(word >> 15, 7) * 8};
    return decode_arm64_pair(word, next, address);
}

struct go_instruction go_decode(const struct binary *binary, uint64_t address)
{
    struct cursor cursor = cursor_at(binary_bytes_at(binary, address), 0);
    if (binary->machine == EM_X86_64)
        return decode_x86(cursor, address);
    if (binary->machine == EM_AARCH64)
        return decode_arm64(cursor, address);
    return (struct go_instruction){0};
}

/* The function starts with one of: mov %fs:N,%rax; mov $N,%rcx; mov N(%rip),%rcx. */
static bool decode_x86_tls_slot(struct cursor cursor, uint64_t address, struct go_tls_slot *slot)
{
    enum {
        MOVE_IMMEDIATE = 0xc7,
        NO_BASE_OR_INDEX = 0x25
    };
    struct cursor prefixed = cursor;
    struct x86_operation operation;
    if (cursor_u8(&prefixed) == X86_FS_PREFIX) {
        bool is_load = read_x86_operation(&prefixed, &operation) && operation.opcode == X86_MOVE &&
                       operation.base == X86_SP && cursor_u8(&prefixed) == NO_BASE_OR_INDEX;
        *slot = (struct go_tls_slot){.offset = (int32_t)cursor_u32(&prefixed)};
        return is_load && slot->offset < 0;
    }
    if (!read_x86_operation(&cursor, &operation))
        return false;
    int32_t number = (int32_t)cursor_u32(&cursor);
    bool is_indirect = operation.opcode == X86_MOVE && operation.is_rip_relative;
    *slot = is_indirect ? (struct go_tls_slot){.offset_address = address + 7 + number}
                        : (struct go_tls_slot){.offset = number};
    return (is_indirect || operation.opcode == MOVE_IMMEDIATE) &&
           cursor_u8(&cursor) == X86_FS_PREFIX;
}

/* After reading the thread pointer, it sets x27 by movz and perhaps movk, or by adrp and ldr. */
static bool decode_arm64_tls_slot(struct cursor cursor, uint64_t address, struct go_tls_slot *slot)
{
    const uint32_t read_thread_pointer = 0xd53bd040;
    while (cursor_u32(&cursor) != read_thread_pointer)
        if (cursor.failed || cursor.position > 64)
            return false;
    address += cursor.position;
    uint32_t first = cursor_u32(&cursor);
    uint32_t second = cursor_u32(&cursor);
    *slot = (struct go_tls_slot){0};
    if ((first & 31) != ARM64_TEMPORARY)
        return false;
    struct go_instruction load = decode_arm64_pair(first, second, address);
    if (load.kind == GO_INSTRUCTION_LOAD_POINTER) {
        slot->offset_address = load.value;
        return true;
    }
    slot->offset = (int64_t)(first >> 5 & 0xffff) << 16 * (first >> 21 & 1);
    if ((second & 0xffe0001f) == (0xf2800000 | ARM64_TEMPORARY))
        slot->offset |= second >> 5 & 0xffff;
    return (first & 0xffc00000) == 0xd2800000;
}

bool go_decode_tls_slot(const struct binary *binary, uint64_t address, struct go_tls_slot *slot)
{
    struct cursor cursor = cursor_at(binary_bytes_at(binary, address), 0);
    if (binary->machine == EM_X86_64)
        return decode_x86_tls_slot(cursor, address, slot);
    return binary->machine == EM_AARCH64 && decode_arm64_tls_slot(cursor, address, slot);
}
