#include "unwind/code/x86_writes.h"

enum {
    RAX = 1 << 0,
    RCX = 1 << 1,
    RDX = 1 << 2,
    RSI_AND_RDI = 3 << 6,
    SCRATCH = RAX | RCX | RDX | RSI_AND_RDI | 0xf00,
    ALL = 0xffff,
};

/*
 * What each opcode writes. A capital writes a byte.
 *   r ModRM's register, or the opcode's   o the other operand   x both, and rax
 *   a rax and rdx   m those and the operand   s what strings and loops use
 *   c as a call   f by its operation   * anything
 */
static const char one_byte_writes[] = "OoRraa..OoRraa.."
                                      "OoRraa..OoRraa.."
                                      "OoRraa..OoRraa.."
                                      "OoRraa.........."
                                      "................"
                                      "........rrrrrrrr"
                                      "...r.....r.rssss"
                                      "................"
                                      "Oo.o..XxOoRror.o"
                                      "xxxxxxxxaa.....a"
                                      "aa..ssss..ssssss"
                                      "RRRRRRRRrrrrrrrr"
                                      "Oo....Oo.....c.."
                                      "OoOo...a.......a"
                                      "sss.aa..c...aa.."
                                      "......Mm......Of";

static const char two_byte_writes[] = "ocrr.c.........."
                                      "..............o."
                                      "............rr.."
                                      ".a.a............"
                                      "rrrrrrrrrrrrrrrr"
                                      "r..............."
                                      "................"
                                      "........rr....o."
                                      "................"
                                      "XXXXXXXXXXXXXXXX"
                                      "..*.oo.....oooor"
                                      "Xx.o..rrr.oorrrr"
                                      "Xx...r.mrrrrrrrr"
                                      ".......r........"
                                      "................"
                                      "................";

static char writes_of(const struct x86_instruction *instruction)
{
    uint8_t opcode = instruction->opcode;
    switch (instruction->map) {
    case 0:
        return opcode == 0x90 && !instruction->reg ? '.' : one_byte_writes[opcode];
    case 1:
        return two_byte_writes[opcode];
    case 2: /* Some of the bit instructions write a register that is not decoded. */
        return opcode == 0xf3 || opcode == 0xf6 ? '*' : opcode >= 0xf0 ? 'r' : '.';
    case 3:
        return (opcode & 0xfc) == 0x14   ? 'o'
               : (opcode & 0xfc) == 0x60 ? 's'
               : opcode == 0xf0          ? 'r'
                                         : '.';
    default:
        return '*';
    }
}

/* A vector prefix's register bits are not decoded, nor whether a byte is one of ah to bh. */
static uint16_t bits_of(const struct x86_instruction *instruction, unsigned number, bool is_byte)
{
    return (instruction->is_vector ? 0x101U : 1U) << number |
           (is_byte && number / 4 == 1 ? 1U << (number - 4) : 0);
}

uint16_t x86_may_write(const struct x86_instruction *instruction)
{
    char writes = writes_of(instruction);
    bool is_byte = writes >= 'A' && writes <= 'Z';
    uint16_t reg = bits_of(instruction, instruction->reg, is_byte);
    uint16_t operand =
        instruction->is_memory ? 0 : bits_of(instruction, instruction->operand, is_byte);
    switch (is_byte ? writes - 'A' + 'a' : writes) {
    case '.':
        return 0;
    case 'r':
        return reg;
    case 'o':
        return operand;
    case 'x':
        return reg | operand | RAX;
    case 'a':
        return RAX | RDX;
    case 'm':
        return operand | RAX | RDX;
    case 's':
        return RAX | RCX | RSI_AND_RDI;
    case 'c':
        return SCRATCH;
    case 'f': /* inc, dec; call; jmp, push */
        return (instruction->reg & 7) < 2 ? operand : (instruction->reg & 7) < 4 ? SCRATCH : 0;
    default:
        return ALL;
    }
}
