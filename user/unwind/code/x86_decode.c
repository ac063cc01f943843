#include "unwind/code/x86_decode.h"

#include <ctype.h>

enum {
    MAX_LENGTH = 15
};

/*
 * What follows each opcode. A capital has a ModRM byte first.
 *   n nothing   b 8 bits   w 16   e 24   d 32   z 16 or 32   v 16, 32 or 64   a an address
 *   t as b or z, but only for TEST   p a prefix   r REX   x not an instruction
 */
static const char one_byte_forms[] = "NNNNbzxxNNNNbzxx"
                                     "NNNNbzxxNNNNbzxx"
                                     "NNNNbzpxNNNNbzpx"
                                     "NNNNbzpxNNNNbzpx"
                                     "rrrrrrrrrrrrrrrr"
                                     "nnnnnnnnnnnnnnnn"
                                     "xxxNppppzZbBnnnn"
                                     "bbbbbbbbbbbbbbbb"
                                     "BZxBNNNNNNNNNNNN"
                                     "nnnnnnnnnnxnnnnn"
                                     "aaaannnnbznnnnnn"
                                     "bbbbbbbbvvvvvvvv"
                                     "BBwnxxBZenwnnbxn"
                                     "NNNNxxxnNNNNNNNN"
                                     "bbbbbbbbddxbnnnn"
                                     "pnppnnTTnnnnnnNN";

static const char two_byte_forms[] = "NNNNxnnnnnxnxNnB"
                                     "NNNNNNNNNNNNNNNN"
                                     "NNNNxxxxNNNNNNNN"
                                     "nnnnnnxnxxxxxxxx"
                                     "NNNNNNNNNNNNNNNN"
                                     "NNNNNNNNNNNNNNNN"
                                     "NNNNNNNNNNNNNNNN"
                                     "BBBBNNNnNNNNNNNN"
                                     "dddddddddddddddd"
                                     "NNNNNNNNNNNNNNNN"
                                     "nnnNBNNNnnnNBNNN"
                                     "NNNNNNNNNNBNNNNN"
                                     "NNBNBBBNnnnnnnnn"
                                     "NNNNNNNNNNNNNNNN"
                                     "NNNNNNNNNNNNNNNN"
                                     "NNNNNNNNNNNNNNNN";

struct prefixes {
    uint8_t rex;
    bool has_short_operand;
    bool has_short_address;
};

static int64_t read_signed(struct cursor *cursor, size_t size)
{
    unsigned unused_bits = 64 - 8 * size;
    return size ? (int64_t)(cursor_unsigned(cursor, size) << unused_bits) >> unused_bits : 0;
}

static void read_opcode(struct cursor *cursor, struct prefixes *prefixes,
                        struct x86_instruction *instruction)
{
    uint8_t byte = cursor_u8(cursor);
    for (; one_byte_forms[byte] == 'p' || one_byte_forms[byte] == 'r'; byte = cursor_u8(cursor)) {
        prefixes->rex = one_byte_forms[byte] == 'r' ? byte : 0;
        prefixes->has_short_operand |= byte == 0x66;
        prefixes->has_short_address |= byte == 0x67;
    }
    instruction->is_vector = byte == 0xc4 || byte == 0xc5 || byte == 0x62;
    if (instruction->is_vector) {
        uint8_t first = cursor_u8(cursor);
        instruction->map = byte == 0xc5 ? 1 : first & 7;
        cursor_bytes(cursor, byte == 0x62 ? 2 : byte == 0xc4);
        byte = cursor_u8(cursor);
    } else if (byte == 0x0f) {
        byte = cursor_u8(cursor);
        instruction->map = byte == 0x38 ? 2 : byte == 0x3a ? 3 : 1;
        if (instruction->map > 1)
            byte = cursor_u8(cursor);
    }
    instruction->opcode = byte;
}

static void read_modrm(struct cursor *cursor, uint8_t rex, struct x86_instruction *instruction)
{
    uint8_t modrm = cursor_u8(cursor);
    uint8_t mode = modrm >> 6;
    uint8_t base = modrm & 7;
    bool has_sib = mode != 3 && base == X86_RSP;
    if (has_sib) {
        uint8_t sib = cursor_u8(cursor);
        base = sib & 7;
        instruction->is_indexed = (sib >> 3 & 7) != X86_RSP || (rex & 2);
    }
    instruction->is_memory = mode != 3;
    instruction->reg = (modrm >> 3 & 7) | (rex & 4) << 1;
    instruction->operand = base | (rex & 1) << 3;
    size_t displacement_size = mode == 1 ? 1 : mode == 2 ? 4 : 0;
    if (mode == 0 && base == X86_RBP) {
        instruction->operand = has_sib ? X86_NO_REGISTER : X86_RIP;
        displacement_size = 4;
    }
    instruction->displacement = read_signed(cursor, displacement_size);
}

static size_t immediate_size(char form, const struct prefixes *prefixes,
                             const struct x86_instruction *instruction)
{
    size_t operand_size = prefixes->has_short_operand && !instruction->is_wide ? 2 : 4;
    switch (form) {
    case 'b':
        return 1;
    case 'w':
        return 2;
    case 'e':
        return 3;
    case 'd':
        return 4;
    case 'z':
        return operand_size;
    case 'v':
        return instruction->is_wide ? 8 : operand_size;
    case 'a':
        return prefixes->has_short_address ? 4 : 8;
    case 't':
        return (instruction->reg & 7) > 1 ? 0 : instruction->opcode & 1 ? operand_size : 1;
    default:
        return 0;
    }
}

bool x86_decode(struct span code, struct x86_instruction *instruction)
{
    struct cursor cursor =
        cursor_at(code.size > MAX_LENGTH ? span_slice(code, 0, MAX_LENGTH) : code, 0);
    struct prefixes prefixes = {0};
    *instruction = (struct x86_instruction){.operand = X86_NO_REGISTER};
    read_opcode(&cursor, &prefixes, instruction);
    instruction->is_wide = prefixes.rex & 8;
    instruction->reg = (instruction->opcode & 7) | (prefixes.rex & 1) << 3;

    char form = instruction->map == 3 ? 'B' : 'N';
    if (instruction->map < 2)
        form = (instruction->map ? two_byte_forms : one_byte_forms)[instruction->opcode];
    if (isupper(form))
        read_modrm(&cursor, prefixes.rex, instruction);
    instruction->immediate =
        read_signed(&cursor, immediate_size(tolower(form), &prefixes, instruction));
    instruction->length = cursor.position;
    return form != 'x' && !cursor.failed;
}
