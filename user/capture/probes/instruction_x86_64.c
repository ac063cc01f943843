#include "capture/probes/instruction.h"

#include "machine.h"

#ifdef MACHINE_X86_64

#include <sys/reg.h>

#include "unwind/code/x86_decode.h"

#define BIT(number) (1ULL << (number))
#define CALLERS_REGISTERS (BIT(RBX) | BIT(RBP) | BIT(R12) | BIT(R13) | BIT(R14) | BIT(R15))
#define EVERYTHING (~0ULL)

enum {
    GROUP_ADD = 0,
    GROUP_SUBTRACT = 5,
    GROUP_COMPARE = 7,
    GROUP_CALL = 2,
    GROUP_JUMP = 4,
};

const uint8_t result_register = RAX;
const uint8_t first_argument_register = RDI;

/* By the numbers in instructions. */
static const uint8_t places[] = {RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI,
                                 R8,  R9,  R10, R11, R12, R13, R14, R15};

uint64_t registers_kept_at_entry(unsigned argument_count)
{
    static const uint8_t arguments[] = {RDI, RSI, RDX, RCX, R8, R9};
    uint64_t kept = CALLERS_REGISTERS;
    for (unsigned i = 0; i < argument_count && i < sizeof(arguments); i++)
        kept |= BIT(arguments[i]);
    return kept;
}

/* Among bytes, the numbers 4 to 7 can also mean the second byte of the first four registers. */
static uint64_t bits_of(uint8_t number, bool is_byte)
{
    return BIT(places[number]) | (is_byte && number / 4 == 1 ? BIT(places[number % 4]) : 0);
}

static uint64_t operand_bits(const struct x86_instruction *code, bool is_byte)
{
    return code->is_memory || code->operand >= sizeof(places) ? 0 : bits_of(code->operand, is_byte);
}

static uint64_t written_by_one_byte_opcode(const struct x86_instruction *code)
{
    uint8_t opcode = code->opcode;
    uint8_t group = code->reg & 7;
    uint64_t reg = bits_of(code->reg, !(opcode & 1));
    uint64_t operand = operand_bits(code, !(opcode & 1));
    switch (opcode) {
    case 0x00 ... 0x37:
        return opcode & 4 ? BIT(RAX) : opcode & 2 ? reg : operand;
    case 0x38 ... 0x3d:
    case 0x50 ... 0x57:
    case 0x84 ... 0x85:
    case 0xa8 ... 0xa9:
        return 0;
    case 0x58 ... 0x5f:
    case 0xb8 ... 0xbf:
        return bits_of(code->reg, false);
    case 0x63:
    case 0x69:
    case 0x6b:
    case 0x8a ... 0x8b:
    case 0x8d:
        return reg;
    case 0x80 ... 0x83:
        return group == GROUP_COMPARE ? 0 : operand;
    case 0x86 ... 0x87:
        return reg | operand;
    case 0x88 ... 0x89:
    case 0xc0 ... 0xc1:
    case 0xc6 ... 0xc7:
    case 0xd0 ... 0xd3:
        return operand;
    case 0x90:
        return code->reg ? EVERYTHING : 0;
    case 0xf6 ... 0xf7:
        return group < 2 ? 0 : group < 4 ? operand : BIT(RAX) | BIT(RDX);
    case 0xfe ... 0xff:
        return group < 2 ? operand : EVERYTHING;
    default:
        return EVERYTHING;
    }
}

static uint64_t written_by_two_byte_opcode(const struct x86_instruction *code)
{
    switch (code->opcode) {
    case 0x05:
        return BIT(RAX) | BIT(RCX) | BIT(R11);
    case 0x0d: /* prefetches, no-ops, and moves between vectors and memory */
    case 0x10 ... 0x18:
    case 0x1f:
    case 0x28 ... 0x29:
    case 0x57:
    case 0x6c ... 0x6f:
    case 0x7f:
    case 0xd4:
    case 0xd6:
    case 0xef:
        return 0;
    case 0x1e: /* endbr64 */
        return (code->reg & 7) == 7 ? 0 : EVERYTHING;
    case 0x40 ... 0x4f:
    case 0xaf:
    case 0xb6 ... 0xb8:
    case 0xbc ... 0xbf:
        return bits_of(code->reg, false);
    case 0x90 ... 0x9f:
        return operand_bits(code, true);
    default:
        return EVERYTHING;
    }
}

static void set_copy(struct instruction *instruction, uint8_t source, int64_t addend)
{
    instruction->is_copy = addend > INT16_MIN && addend < INT16_MAX;
    instruction->source = source;
    instruction->addend = addend;
}

static void find_copy(const struct x86_instruction *code, struct instruction *instruction)
{
    uint8_t group = code->reg & 7;
    if (code->map || code->operand >= sizeof(places) || code->is_indexed ||
        code->is_memory != (code->opcode == 0x8d))
        return;
    if (code->opcode == 0x31 && code->reg == code->operand && code->length == 2 + (code->reg > 7))
        set_copy(instruction, SITE_RESULT_IS_ZERO, 0);
    if (!code->is_wide)
        return;
    if (code->opcode == 0x89)
        set_copy(instruction, places[code->reg], 0);
    else if (code->opcode == 0x8b || code->opcode == 0x8d)
        set_copy(instruction, places[code->operand], code->displacement);
    else if ((code->opcode | 2) == 0x83 && (group == GROUP_ADD || group == GROUP_SUBTRACT))
        set_copy(instruction, places[code->operand],
                 group == GROUP_ADD ? code->immediate : -code->immediate);
}

static void find_stack_change(const struct x86_instruction *code, struct instruction *instruction)
{
    if (instruction->written & BIT(RSP)) {
        instruction->loses_stack = !instruction->is_copy || instruction->source != RSP;
        instruction->stack_change = instruction->addend;
    } else if (!code->map && (code->opcode & 0xf0) == 0x50) {
        instruction->loses_stack = code->length != 1 + (code->reg > 7);
        instruction->stack_change = code->opcode & 8 ? 8 : -8;
        instruction->is_emulated = !(code->opcode & 8) && !instruction->loses_stack;
    }
    instruction->written &= ~BIT(RSP);
}

static enum instruction_flow flow_of(const struct x86_instruction *code)
{
    if (code->is_vector || code->map > 1)
        return FLOW_NEXT;
    if (code->map)
        return (code->opcode & 0xf0) == 0x80 ? FLOW_BRANCH
               : code->opcode == 0x0b        ? FLOW_NOWHERE
                                             : FLOW_NEXT;
    switch (code->opcode) {
    case 0x70 ... 0x7f:
    case 0xe0 ... 0xe3:
        return FLOW_BRANCH;
    case 0xc2 ... 0xc3:
        return FLOW_RETURN;
    case 0xcc:
    case 0xf4:
        return FLOW_NOWHERE;
    case 0xe8:
        return FLOW_CALL;
    case 0xe9:
    case 0xeb:
        return FLOW_JUMP;
    case 0xff:
        if ((code->reg & 7) == GROUP_JUMP)
            return code->operand == X86_RIP ? FLOW_NOWHERE : FLOW_TABLE;
        return (code->reg & 7) == GROUP_CALL ? FLOW_CALL : FLOW_NEXT;
    default:
        return FLOW_NEXT;
    }
}

bool instruction_decode(struct span bytes, uint64_t address, struct instruction *instruction)
{
    struct x86_instruction code;
    if (!x86_decode(bytes, &code))
        return false;
    *instruction = (struct instruction){address, address + code.length + code.immediate,
                                        code.length, flow_of(&code), .condition = code.opcode & 15};
    if (instruction->flow == FLOW_NEXT) {
        instruction->written = code.is_vector || code.map > 1 ? EVERYTHING
                               : code.map                     ? written_by_two_byte_opcode(&code)
                                                              : written_by_one_byte_opcode(&code);
        instruction->is_nop = !instruction->written && code.opcode == (code.map ? 0x1f : 0x90);
        find_copy(&code, instruction);
        find_stack_change(&code, instruction);
    } else if (instruction->flow == FLOW_CALL) {
        instruction->written = ~CALLERS_REGISTERS;
        instruction->is_emulated = code.opcode == 0xe8;
    } else {
        bool is_loop = !code.map && (code.opcode & 0xfc) == 0xe0;
        instruction->is_emulated =
            instruction->flow == FLOW_JUMP || (instruction->flow == FLOW_BRANCH && !is_loop);
    }
    return true;
}

#endif
