#include "unwind/code/arch.h"

#ifdef MACHINE_ARM64

unsigned arch_context_offset(unsigned number)
{
    return SIGNAL_CONTEXT_SP - 8 * (REGISTER_SP - number);
}

static uint32_t instruction_at(struct code_view view, uint64_t address)
{
    struct cursor cursor = cursor_at(code_at(view, address), 0);
    return cursor_u32(&cursor);
}

static int64_t signed_field(uint32_t instruction, unsigned lowest_bit, unsigned width)
{
    return (int32_t)(instruction << (32 - lowest_bit - width)) >> (32 - width);
}

bool arch_is_signal_return(struct code_view view, uint64_t address)
{
    /* mov x8, SYS_rt_sigreturn; svc 0: at its start, its system call or its end */
    for (uint64_t back = 0; back <= 8; back += 4)
        if (instruction_at(view, address - back) == 0xd2801168 &&
            instruction_at(view, address - back + 4) == 0xd4000001)
            return true;
    return false;
}

bool arch_is_thread_start(struct code_view view, uint64_t return_address)
{
    /* ldp x1, x0, [sp], 16; blr x1; mov x8, SYS_exit */
    return instruction_at(view, return_address - 8) == 0xa8c103e1 &&
           instruction_at(view, return_address - 4) == 0xd63f0020 &&
           instruction_at(view, return_address) == 0xd2800ba8;
}

/* There the function saves the frame pointer itself, before the call. */
bool arch_awaits_frame(struct code_view view, uint64_t address)
{
    (void)view, (void)address;
    return false;
}

bool arch_is_return(struct span code)
{
    uint64_t target;
    return arch_emulate(&(struct emulation){0}, code, &target) == EFFECT_RETURN;
}

bool arch_has_system_call(struct span code)
{
    return code.data && memmem(code.data, code.size, "\x01\0\0\xd4", 4);
}

static bool is_direct_call(uint32_t instruction)
{
    return instruction >> 26 == 0x25;
}

/* blr, and its authenticating forms. */
static bool is_indirect_call(uint32_t instruction)
{
    return (instruction & 0xfeff0000) == 0xd63f0000;
}

bool arch_follows_call(struct code_view view, uint64_t return_address, uint64_t *target)
{
    uint32_t call = instruction_at(view, return_address - 4);
    *target = return_address - 4 + 4 * signed_field(call, 0, 26);
    /* A PLT stub starts with adrp x16. */
    if (!is_direct_call(call) || (instruction_at(view, *target) & 0x9f00001f) == 0x90000010)
        *target = 0;
    return is_direct_call(call) || is_indirect_call(call);
}

bool arch_may_start_function(struct code_view view, uint64_t address)
{
    /* b or bl; ret, br or blr; nop or padding */
    uint32_t before = instruction_at(view, address - 4);
    return address % 4 == 0 &&
           ((before >> 26 & 0x1f) == 5 || before >> 25 == 0x6b || before == 0xd503201f || !before);
}

static struct symbolic *followed(struct emulation *emulation, unsigned number)
{
    return number == REGISTER_SP     ? &emulation->sp
           : number == REGISTER_FP   ? &emulation->fp
           : number == REGISTER_LINK ? &emulation->link
                                     : NULL;
}

static struct symbolic read_register(struct emulation *emulation, unsigned number)
{
    const struct symbolic *value = followed(emulation, number);
    return value ? *value : (struct symbolic){0};
}

static void write_register(struct emulation *emulation, unsigned number, struct symbolic value)
{
    struct symbolic *place = followed(emulation, number);
    if (place)
        *place = value;
}

static void transfer(struct emulation *emulation, uint32_t instruction, unsigned number,
                     struct symbolic place)
{
    bool is_vector = instruction >> 26 & 1;
    if (is_vector || (number != REGISTER_FP && number != REGISTER_LINK))
        return;
    struct spill *spill = number == REGISTER_FP ? &emulation->fp_spill : &emulation->link_spill;
    if (instruction >> 22 & 1)
        write_register(emulation, number, emulation_load(emulation, place));
    else if (spill->place.base == BASE_UNKNOWN)
        *spill = (struct spill){place, read_register(emulation, number)};
}

/* `mode` is 1 to move the base after the access, 3 to move it before, and otherwise to leave it. */
static struct symbolic take_address(struct emulation *emulation, uint32_t instruction,
                                    unsigned mode, int64_t offset)
{
    unsigned base = instruction >> 5 & 31;
    struct symbolic before = read_register(emulation, base);
    if (mode & 1)
        write_register(emulation, base, symbolic_add(before, offset));
    return symbolic_add(before, mode == 1 ? 0 : offset);
}

static void move_data(struct emulation *emulation, uint32_t instruction)
{
    unsigned first = instruction & 31;
    if ((instruction & 0x3a000000) == 0x28000000) { /* ldp, stp */
        int64_t size = instruction >> 26 & 1 ? 4 << (instruction >> 30) : 4 << (instruction >> 31);
        struct symbolic place = take_address(emulation, instruction, instruction >> 23 & 3,
                                             signed_field(instruction, 15, 7) * size);
        transfer(emulation, instruction, first, place);
        transfer(emulation, instruction, instruction >> 10 & 31, symbolic_add(place, size));
    } else if ((instruction & 0x3b200000) == 0x38000000) { /* ldr, str, with a signed offset */
        transfer(emulation, instruction, first,
                 take_address(emulation, instruction, instruction >> 10 & 3,
                              signed_field(instruction, 12, 9)));
    } else if ((instruction & 0xff800000) == 0xf9000000) { /* ldr, str, with a scaled offset */
        transfer(emulation, instruction, first,
                 take_address(emulation, instruction, 0, (instruction >> 10 & 0xfff) * 8));
    } else if ((instruction & 0xbf800000) == 0x91000000) { /* add, sub, mov to or from sp */
        int64_t amount = (instruction >> 10 & 0xfff) << (instruction >> 22 & 1) * 12;
        write_register(emulation, first,
                       symbolic_add(read_register(emulation, instruction >> 5 & 31),
                                    instruction >> 30 & 1 ? -amount : amount));
    } else if ((instruction & 0xbfe00000) == 0x8b200000 ||
               (instruction & 0xff800000) == 0x92000000) {
        write_register(emulation, first, (struct symbolic){0}); /* by a register; aligning */
    }
}

size_t arch_inert_length(struct span code)
{
    struct cursor cursor = cursor_at(code, 0);
    uint32_t instruction = cursor_u32(&cursor);
    /* Data processing into a low register, or on vectors. */
    unsigned group = instruction >> 25 & 15;
    bool computes = (group & 14) == 8 || (group & 7) == 5;
    return (computes && (instruction & 31) < REGISTER_FP) || (group & 7) == 7 ? 4 : 0;
}

enum instruction_effect arch_emulate(struct emulation *emulation, struct span code,
                                     uint64_t *target)
{
    struct cursor cursor = cursor_at(code, 0);
    uint32_t instruction = cursor_u32(&cursor);
    uint64_t address = emulation->address;
    emulation->address += 4;
    if (is_direct_call(instruction) || is_indirect_call(instruction)) {
        emulation->link = (struct symbolic){0};
        *target = is_direct_call(instruction) ? address + 4 * signed_field(instruction, 0, 26) : 0;
        return EFFECT_CALL;
    }
    if (instruction == 0xd503201f)
        return EFFECT_PADDING;
    /* br x17; nop; nop ends the PLT's first entry, which has pushed a pair for the resolver. */
    if (instruction == 0xd61f0220 && cursor_u64(&cursor) == 0xd503201fd503201fULL)
        emulation->sp = symbolic_add(emulation->sp, 16);
    /* ret and its authenticating forms; br x16 or x17, which end PLT stubs and tail calls */
    if ((instruction & 0xffff0000) == 0xd65f0000 || (instruction & 0xffffffdf) == 0xd61f0200)
        return EFFECT_RETURN;
    if (instruction >> 25 == 0x6b)
        return EFFECT_COMPUTED_JUMP;
    if (instruction >> 16 == 0 || instruction >> 21 == 0x6a1) /* udf, brk */
        return EFFECT_DEAD_END;
    if (instruction >> 26 == 5) {
        *target = address + 4 * signed_field(instruction, 0, 26);
        return EFFECT_JUMP;
    }
    if (instruction >> 24 == 0x54 ||
        (instruction & 0x7c000000) == 0x34000000) { /* b.cond, cbz, tbz */
        *target = address +
                  4 * signed_field(instruction, 5, (instruction >> 25 & 0x3f) == 0x1b ? 14 : 19);
        return EFFECT_BRANCH;
    }
    struct symbolic earlier_sp = emulation->sp;
    move_data(emulation, instruction);
    emulation_forget_popped(emulation, earlier_sp);
    return EFFECT_NONE;
}

#endif
