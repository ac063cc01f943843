#include "unwind/code/arch.h"

#ifdef MACHINE_X86_64

#include "unwind/code/x86_writes.h"

unsigned arch_context_offset(unsigned number)
{
    /* Each register's index in gregs, which starts with r8 to r15. */
    static const uint8_t indexes[REGISTER_COUNT] = {13, 12, 14, 11, 9, 8, 10, 15,
                                                    0,  1,  2,  3,  4, 5, 6,  7};
    return 40 + 8 * indexes[number];
}

static bool has_bytes(struct code_view view, uint64_t address, const char *bytes, size_t size)
{
    struct span code = span_slice(code_at(view, address), 0, size);
    return code.data && memcmp(code.data, bytes, size) == 0;
}

bool arch_is_signal_return(struct code_view view, uint64_t address)
{
    /* mov rax, SYS_rt_sigreturn; syscall: at its start, its system call or its end */
    static const char code[] = "\x48\xc7\xc0\x0f\0\0\0\x0f\x05";
    return has_bytes(view, address, code, 9) || has_bytes(view, address - 7, code, 9) ||
           has_bytes(view, address - 9, code, 9);
}

bool arch_is_thread_start(struct code_view view, uint64_t return_address)
{
    /* xor ebp, ebp; pop rdi; call r9 */
    return has_bytes(view, return_address - 6, "\x31\xed\x5f\x41\xff\xd1", 6);
}

bool arch_awaits_frame(struct code_view view, uint64_t address)
{
    /* At an aligned start: xor ebx, ebx or mov ebx, n; then mov r12, n; and then the call. */
    uint64_t start = address - address % 32;
    uint64_t second = start + (has_bytes(view, start, "\x33\xdb", 2) ? 2
                               : has_bytes(view, start, "\xbb", 1)   ? 5
                                                                     : 0);
    return second > start && has_bytes(view, second, "\x49\xbc", 2) && address <= second + 10;
}

bool arch_is_return(struct span code)
{
    return code.size && code.data[0] == 0xc3;
}

bool arch_has_system_call(struct span code)
{
    return code.data && memmem(code.data, code.size, "\x0f\x05", 2);
}

static bool is_indirect(const struct x86_instruction *instruction, unsigned operation)
{
    return instruction->map == 0 && instruction->opcode == 0xff &&
           (instruction->reg & 7) == operation;
}

static bool is_tail_call(const struct x86_instruction *instruction)
{
    return is_indirect(instruction, 4) && instruction->operand == X86_RIP;
}

static bool is_plt_stub(struct code_view view, uint64_t address)
{
    struct x86_instruction instruction;
    if (has_bytes(view, address, "\xf3\x0f\x1e\xfa", 4)) /* endbr64 */
        address += 4;
    return x86_decode(code_at(view, address), &instruction) && is_tail_call(&instruction);
}

bool arch_follows_call(struct code_view view, uint64_t return_address, uint64_t *target)
{
    static const uint8_t lengths[] = {5, 2, 3, 6, 4, 7};
    for (size_t i = 0; i < ARRAY_COUNT(lengths); i++) {
        struct x86_instruction call;
        if (!x86_decode(code_at(view, return_address - lengths[i]), &call) ||
            call.length != lengths[i])
            continue;
        *target = return_address + call.immediate;
        bool is_direct = call.map == 0 && call.opcode == 0xe8 && code_at(view, *target).data;
        if (!is_direct || is_plt_stub(view, *target))
            *target = 0;
        if (is_direct || is_indirect(&call, 2))
            return true;
    }
    return false;
}

bool arch_may_start_function(struct code_view view, uint64_t address)
{
    struct span before = span_slice(code_at(view, address - 5), 0, 5);
    if (!before.data)
        return false;
    /* ret, int3 or nop; a short or an indirect jump; a call or a jump; the end of padding */
    const uint8_t *bytes = before.data;
    return bytes[4] == 0xc3 || bytes[4] == 0xcc || bytes[4] == 0x90 || bytes[3] == 0xeb ||
           bytes[3] == 0xff || (bytes[0] & 0xfe) == 0xe8 || (bytes[4] == 0 && address % 16 == 0);
}

static struct symbolic read_register(const struct emulation *emulation, unsigned number)
{
    static const uint8_t dwarf_numbers[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
    if (number == X86_RSP || number == X86_RBP)
        return number == X86_RSP ? emulation->sp : emulation->fp;
    if (emulation->sp_copy_holder >> number & 1)
        return emulation->sp_copy;
    if (number < ARRAY_COUNT(dwarf_numbers) && emulation->unwritten >> number & 1)
        return (struct symbolic){.base = BASE_OTHER + dwarf_numbers[number]};
    return (struct symbolic){0};
}

static uint64_t slot_bit(struct symbolic place)
{
    return 1ULL << (uint64_t)place.offset / 8 % 64;
}

/* A word that is stored on the way was not there at the start. */
static struct symbolic load_stack_pointer(struct emulation *emulation, struct symbolic loaded)
{
    if (loaded.base != BASE_SP || !(emulation->clean_slots & slot_bit(loaded)))
        return (struct symbolic){0};
    emulation->saved_sp_place = loaded;
    return (struct symbolic){.base = BASE_SAVED_SP};
}

static void write_register(struct emulation *emulation, unsigned number, struct symbolic value)
{
    if (number == X86_RSP)
        emulation->sp = value.is_loaded && emulation->clean_slots
                            ? load_stack_pointer(emulation, value)
                            : value;
    else if (number == X86_RBP)
        emulation->fp = value;
}

static struct symbolic address_of(const struct emulation *emulation,
                                  const struct x86_instruction *instruction)
{
    if (instruction->is_indexed)
        return (struct symbolic){0};
    return symbolic_add(read_register(emulation, instruction->operand), instruction->displacement);
}

static void pop_into(struct emulation *emulation, unsigned number)
{
    struct symbolic value = emulation_load(emulation, emulation->sp);
    emulation->sp = symbolic_add(emulation->sp, 8);
    write_register(emulation, number, value);
}

/* Only the instructions with which compilers and people change rsp and rbp. */
static void move_data(struct emulation *emulation, const struct x86_instruction *instruction)
{
    const struct symbolic unknown = {0};
    uint8_t opcode = instruction->opcode;
    unsigned operation = instruction->reg & 7;
    unsigned operand = instruction->is_memory ? X86_NO_REGISTER : instruction->operand;
    struct symbolic value = read_register(emulation, operand);
    if (opcode == 0x89) {
        value = instruction->is_wide ? read_register(emulation, instruction->reg) : unknown;
        if (instruction->is_memory && instruction->reg == X86_RBP &&
            emulation->fp_spill.place.base == BASE_UNKNOWN)
            emulation->fp_spill = (struct spill){address_of(emulation, instruction), value};
        if (instruction->is_memory && instruction->is_wide &&
            address_of(emulation, instruction).base == BASE_SP)
            emulation->clean_slots &= ~slot_bit(address_of(emulation, instruction));
        write_register(emulation, operand, value);
    } else if (opcode == 0x8b || opcode == 0x8d) {
        if (instruction->is_memory)
            value = address_of(emulation, instruction);
        if (instruction->is_memory && opcode == 0x8b)
            value = emulation_load(emulation, value);
        write_register(emulation, instruction->reg, instruction->is_wide ? value : unknown);
    } else if ((opcode == 0x81 || opcode == 0x83) && operation != 7) { /* 0 add, 5 sub, 7 cmp */
        value =
            symbolic_add(value, operation == 5 ? -instruction->immediate : instruction->immediate);
        write_register(emulation, operand, operation == 0 || operation == 5 ? value : unknown);
    } else if (opcode < 0x38 && (opcode & 5) == 1) { /* arithmetic between registers */
        write_register(emulation, opcode & 2 ? instruction->reg : operand, unknown);
    } else if (opcode == 0x87 || (opcode & 0xf8) == 0x90 ||
               (opcode & 0xf8) == 0xb8) { /* xchg, mov */
        write_register(emulation, operand, unknown);
        write_register(emulation, instruction->reg, unknown);
    }
}

static enum instruction_effect emulate_one_byte(struct emulation *emulation,
                                                const struct x86_instruction *instruction)
{
    uint8_t opcode = instruction->opcode;
    if (opcode == 0xc2 || opcode == 0xc3 || is_tail_call(instruction))
        return EFFECT_RETURN;
    if ((opcode & 0xf0) == 0x70 || (opcode & 0xfc) == 0xe0)
        return EFFECT_BRANCH;
    if (opcode == 0xe9 || opcode == 0xeb)
        return EFFECT_JUMP;
    if (opcode == 0xcc || opcode == 0xf4 || opcode == 0xc8)
        return EFFECT_DEAD_END;
    if (is_indirect(instruction, 4))
        return EFFECT_COMPUTED_JUMP;
    if (opcode == 0x90 && instruction->reg == 0)
        return EFFECT_PADDING;
    /* A call of the next instruction only pushes its address. */
    if ((opcode == 0xe8 && instruction->immediate) || is_indirect(instruction, 2)) {
        emulation->sp_at_call = emulation->sp;
        return EFFECT_CALL;
    }

    if ((opcode & 0xf8) == 0x50 || opcode == 0x68 || opcode == 0x6a || opcode == 0x9c ||
        opcode == 0xe8 || is_indirect(instruction, 6)) {
        emulation->sp = symbolic_add(emulation->sp, -8);
        emulation->clean_slots &= ~slot_bit(emulation->sp);
        if (opcode == 0x55 && instruction->reg == X86_RBP &&
            emulation->fp_spill.place.base == BASE_UNKNOWN)
            emulation->fp_spill = (struct spill){emulation->sp, emulation->fp};
    } else if ((opcode & 0xf8) == 0x58) {
        pop_into(emulation, instruction->reg);
    } else if (opcode == 0x8f || opcode == 0x9d) {
        pop_into(emulation, X86_NO_REGISTER);
    } else if (opcode == 0xc9) { /* leave */
        write_register(emulation, X86_RSP, emulation->fp);
        pop_into(emulation, X86_RBP);
    } else {
        move_data(emulation, instruction);
    }
    return EFFECT_NONE;
}

size_t arch_inert_length(struct span code)
{
    /* A bit for each one-byte opcode that moves or computes, and cannot push, pop or jump. */
    static const uint64_t computes[] = {0x3f3f3f3f3f3f3f3f, 0x00000a0800000000, 0xffffffff03006ffb,
                                        0x40c00000ff0f00c3};
    struct x86_instruction instruction;
    if (!x86_decode(code, &instruction))
        return 0;
    uint8_t opcode = instruction.opcode;
    if (instruction.map || instruction.is_vector)
        return (opcode & 0xf0) != 0x80 && opcode != 0x0b && opcode != 0x1f ? instruction.length : 0;
    bool names_frame = ((instruction.reg & ~1) == X86_RSP) |
                       (!instruction.is_memory & ((instruction.operand & ~1) == X86_RSP));
    return (computes[opcode / 64] >> opcode % 64 & 1) && !names_frame ? instruction.length : 0;
}

static enum instruction_effect emulate(struct emulation *emulation,
                                       const struct x86_instruction *instruction)
{
    if (instruction->is_vector || instruction->map > 1)
        return EFFECT_NONE;
    if (instruction->map == 0)
        return emulate_one_byte(emulation, instruction);
    if ((instruction->opcode & 0xf0) == 0x80)
        return EFFECT_BRANCH;
    if (instruction->opcode == 0x1f)
        return EFFECT_PADDING;
    return instruction->opcode == 0x0b ? EFFECT_DEAD_END : EFFECT_NONE; /* ud2 */
}

static void follow_other_registers(struct emulation *emulation,
                                   const struct x86_instruction *instruction)
{
    uint16_t written = x86_may_write(instruction);
    emulation->unwritten &= ~written;
    emulation->sp_copy_holder &= ~written;
    unsigned source = instruction->opcode == 0x89 ? instruction->reg : instruction->operand;
    bool is_move =
        !instruction->map && !instruction->is_vector && (instruction->opcode | 2) == 0x8b;
    if (is_move && instruction->is_wide && !instruction->is_memory && source == X86_RSP) {
        emulation->sp_copy_holder = written;
        emulation->sp_copy = emulation->sp;
    }
}

enum instruction_effect arch_emulate(struct emulation *emulation, struct span code,
                                     uint64_t *target)
{
    struct x86_instruction instruction;
    if (!x86_decode(code, &instruction))
        return EFFECT_DEAD_END;
    emulation->address += instruction.length;
    *target = emulation->address + instruction.immediate;
    struct symbolic earlier_sp = emulation->sp;
    enum instruction_effect effect = emulate(emulation, &instruction);
    emulation_forget_popped(emulation, earlier_sp);
    if (emulation->unwritten | emulation->sp_copy_holder)
        follow_other_registers(emulation, &instruction);
    return effect;
}

#endif
