#include "unwind/code/x86_decode.h"

enum {
    MAX_LENGTH = 15,
    /* Past any prefixes: EVEX, an opcode, ModRM, SIB, a displacement and a word of immediate. */
    MOST_BYTES_READ = MAX_LENGTH + 4 + 1 + 2 + 4 + 8,
    LOWER_CASE = 'a' - 'A',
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

/*
 * Every function that is sampled gets decoded whole, so these take no cursor. Each has
 * MOST_BYTES_READ from the instruction's start to read, and returns where it stopped.
 */

static int64_t read_signed(const uint8_t *next, size_t size)
{
    uint64_t word;
    memcpy(&word, next, sizeof(word));
    unsigned unused_bits = (64 - 8 * size) % 64;
    return size ? (int64_t)(word << unused_bits) >> unused_bits : 0;
}

static bool is_legacy_prefix(uint8_t byte)
{
    return one_byte_forms[byte] == 'p';
}

static const uint8_t *read_prefixes(const uint8_t *next, struct prefixes *prefixes)
{
    const uint8_t *last = next + MAX_LENGTH - 1;
    for (;; next++) {
        bool is_rex = (*next & 0xf0) == 0x40;
        prefixes->rex = is_rex ? *next : 0;
        next += is_rex;
        if (!is_legacy_prefix(*next) || next >= last)
            return next;
        prefixes->has_short_operand |= *next == 0x66;
        prefixes->has_short_address |= *next == 0x67;
    }
}

static const uint8_t *read_opcode(const uint8_t *next, struct x86_instruction *instruction)
{
    uint8_t byte = *next++;
    if (byte == 0x0f) {
        byte = *next++;
        instruction->map = byte == 0x38 ? 2 : byte == 0x3a ? 3 : 1;
        if (instruction->map > 1)
            byte = *next++;
    } else if ((byte & 0xfe) == 0xc4 || byte == 0x62) {
        instruction->is_vector = true;
        instruction->map = byte == 0xc5 ? 1 : *next & 7;
        next += byte == 0x62 ? 3 : byte == 0xc4 ? 2 : 1;
        byte = *next++;
    }
    instruction->opcode = byte;
    return next;
}

static const uint8_t *read_modrm(const uint8_t *next, uint8_t rex,
                                 struct x86_instruction *instruction)
{
    static const uint8_t displacement_sizes[] = {0, 1, 4, 0};
    uint8_t modrm = *next++;
    uint8_t mode = modrm >> 6;
    bool has_sib = (mode != 3) & ((modrm & 7) == X86_RSP);
    uint8_t base = (has_sib ? *next : modrm) & 7;
    instruction->is_indexed = has_sib & (((*next >> 3 & 7) != X86_RSP) | (rex >> 1 & 1));
    next += has_sib;
    instruction->is_memory = mode != 3;
    instruction->reg = (modrm >> 3 & 7) | (rex & 4) << 1;
    instruction->operand = base | (rex & 1) << 3;
    size_t displacement_size = displacement_sizes[mode];
    if ((mode == 0) & (base == X86_RBP)) {
        instruction->operand = has_sib ? X86_NO_REGISTER : X86_RIP;
        displacement_size = 4;
    }
    instruction->displacement = read_signed(next, displacement_size);
    return next + displacement_size;
}

static size_t immediate_size(uint8_t form, const struct prefixes *prefixes,
                             const struct x86_instruction *instruction)
{
    static const uint8_t usual_sizes[128] = {
        ['b'] = 1, ['w'] = 2, ['e'] = 3, ['d'] = 4, ['z'] = 4, ['a'] = 8};
    if (!(prefixes->has_short_operand | prefixes->has_short_address | (form == 'v') |
          (form == 't')))
        return usual_sizes[form];
    size_t operand_size = prefixes->has_short_operand && !instruction->is_wide ? 2 : 4;
    switch (form) {
    case 'z':
        return operand_size;
    case 'v':
        return instruction->is_wide ? 8 : operand_size;
    case 'a':
        return prefixes->has_short_address ? 4 : 8;
    case 't':
        return (instruction->reg & 7) > 1 ? 0 : instruction->opcode & 1 ? operand_size : 1;
    default:
        return usual_sizes[form];
    }
}

bool x86_decode(struct span code, struct x86_instruction *instruction)
{
    uint8_t padded[MOST_BYTES_READ];
    const uint8_t *start = code.data;
    if (code.size < sizeof(padded) || !start) {
        memset(padded, 0, sizeof(padded));
        start = start ? memcpy(padded, start, code.size) : padded;
    }
    struct prefixes prefixes = {0};
    *instruction = (struct x86_instruction){.operand = X86_NO_REGISTER};
    const uint8_t *next = read_opcode(read_prefixes(start, &prefixes), instruction);
    instruction->is_wide = prefixes.rex & 8;
    instruction->reg = (instruction->opcode & 7) | (prefixes.rex & 1) << 3;

    uint8_t form = instruction->map == 3 ? 'B' : 'N';
    if (instruction->map < 2)
        form = (instruction->map ? two_byte_forms : one_byte_forms)[instruction->opcode];
    if (!(form & LOWER_CASE))
        next = read_modrm(next, prefixes.rex, instruction);
    size_t size = immediate_size(form | LOWER_CASE, &prefixes, instruction);
    instruction->immediate = read_signed(next, size);
    instruction->length = next + size - start;
    return form != 'x' && form != 'p' && form != 'r' && instruction->length <= MAX_LENGTH &&
           instruction->length <= code.size;
}
