#include "symbols/code/decoder.h"

#include <capstone/capstone.h>
#include <elf.h>
#include <sys/param.h>

/*
 * Capstone's tables for other processors hold 74,000 pointers, which every start of bpfprof would
 * have to relocate. With their entry points defined here, the linker leaves them in the archive.
 */
#define LEAVE_OUT(processor)                                                         \
    cs_err processor##_global_init(void) __attribute__((alias("refuse_processor"))); \
    cs_err processor##_option(void) __attribute__((alias("refuse_processor")))

static cs_err refuse_processor(void)
{
    return CS_ERR_ARCH;
}

LEAVE_OUT(ARM);
LEAVE_OUT(EVM);
LEAVE_OUT(M680X);
LEAVE_OUT(M68K);
LEAVE_OUT(Mips);
LEAVE_OUT(PPC);
LEAVE_OUT(Sparc);
LEAVE_OUT(SystemZ);
LEAVE_OUT(TMS320C64x);
LEAVE_OUT(XCore);

enum {
    ARM64_INSTRUCTION_SIZE = 4,
    TWO_BYTE_VEX = 0xc5,
    THREE_BYTE_VEX = 0xc4,
    EVEX = 0x62,
    ZERO_UPPER = 0x77,
};

struct decoder {
    csh handle;
    cs_insn *scratch;
    bool is_x86;
};

struct decoder *decoder_create(uint16_t machine)
{
    bool is_x86 = machine == EM_X86_64;
    csh handle;
    if ((!is_x86 && machine != EM_AARCH64) ||
        cs_open(is_x86 ? CS_ARCH_X86 : CS_ARCH_ARM64, is_x86 ? CS_MODE_64 : CS_MODE_ARM, &handle) !=
            CS_ERR_OK)
        return NULL;
    cs_option(handle, CS_OPT_DETAIL, CS_OPT_ON);
    struct decoder *decoder = must_calloc(1, sizeof(*decoder));
    *decoder = (struct decoder){handle, cs_malloc(handle), is_x86};
    return decoder;
}

void decoder_destroy(struct decoder **pointer)
{
    AUTO_FREE struct decoder *decoder = TAKE(*pointer, NULL);
    if (!decoder)
        return;
    cs_free(decoder->scratch, 1);
    cs_close(&decoder->handle);
}

static void skip_x86_operand(struct cursor *cursor)
{
    uint8_t operand = cursor_u8(cursor);
    unsigned mode = operand >> 6;
    unsigned base = mode != 3 && (operand & 7) == 4 ? cursor_u8(cursor) & 7 : operand & 7;
    cursor_bytes(cursor, mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0);
}

/*
 * The size of an AVX or AVX-512 instruction, or 0 for any other. Capstone lacks many that libc's
 * string functions use, and one wrong size would garble all the instructions after it.
 */
static size_t vector_instruction_size(struct span bytes)
{
    struct cursor cursor = cursor_at(bytes, 0);
    uint8_t prefix = cursor_u8(&cursor);
    if (prefix != TWO_BYTE_VEX && prefix != THREE_BYTE_VEX && prefix != EVEX)
        return 0;
    unsigned map = prefix == TWO_BYTE_VEX ? 1 : cursor_u8(&cursor) & 7;
    cursor_bytes(&cursor, prefix == EVEX ? 2 : 1);
    uint8_t opcode = cursor_u8(&cursor);
    if (map != 1 || opcode != ZERO_UPPER)
        skip_x86_operand(&cursor);
    bool has_immediate =
        map == 3 || (map == 1 && ((opcode >= 0x70 && opcode <= 0x73) || opcode == 0xc2 ||
                                  (opcode >= 0xc4 && opcode <= 0xc6)));
    cursor_bytes(&cursor, has_immediate);
    return cursor.failed ? 0 : cursor.position;
}

static void spell_as_data(struct span bytes, struct decoded_instruction *instruction)
{
    char *end = stpcpy(instruction->text, ".byte");
    for (uint32_t i = 0; i < instruction->size; i++)
        end += sprintf(end, "%s 0x%02x", i ? "," : "", bytes.data[i]);
}

static void find_x86_target(const struct decoder *decoder, struct decoded_instruction *instruction)
{
    const cs_insn *decoded = decoder->scratch;
    const cs_x86 *detail = &decoded->detail->x86;
    if (cs_insn_group(decoder->handle, decoded, CS_GRP_CALL))
        instruction->flow = FLOW_CALL;
    else if (cs_insn_group(decoder->handle, decoded, CS_GRP_JUMP))
        instruction->flow = FLOW_JUMP;
    if (instruction->flow != FLOW_ONWARD && detail->op_count &&
        detail->operands[0].type == X86_OP_IMM)
        instruction->target = detail->operands[0].imm;
}

static void find_arm64_target(const struct decoder *decoder,
                              struct decoded_instruction *instruction)
{
    const cs_insn *decoded = decoder->scratch;
    const cs_arm64 *detail = &decoded->detail->arm64;
    if (decoded->id == ARM64_INS_BL || decoded->id == ARM64_INS_BLR)
        instruction->flow = FLOW_CALL;
    else if (cs_insn_group(decoder->handle, decoded, CS_GRP_JUMP))
        instruction->flow = FLOW_JUMP;
    const cs_arm64_op *last = &detail->operands[MAX(detail->op_count, 1) - 1];
    if (instruction->flow != FLOW_ONWARD && detail->op_count && last->type == ARM64_OP_IMM)
        instruction->target = last->imm;
}

void decoder_read(struct decoder *decoder, struct span bytes, uint64_t address,
                  struct decoded_instruction *instruction)
{
    size_t known_size = decoder->is_x86 ? vector_instruction_size(bytes) : ARM64_INSTRUCTION_SIZE;
    *instruction = (struct decoded_instruction){.size = MIN(known_size ?: 1, bytes.size)};
    const cs_insn *decoded = decoder->scratch;
    struct span rest = bytes;
    if (!cs_disasm_iter(decoder->handle, &rest.data, &rest.size, &address, decoder->scratch) ||
        (known_size && decoded->size != known_size)) {
        spell_as_data(bytes, instruction);
        return;
    }
    instruction->size = decoded->size;
    snprintf(instruction->text, sizeof(instruction->text), "%-*s%s%s", *decoded->op_str ? 7 : 0,
             decoded->mnemonic, *decoded->op_str ? " " : "", decoded->op_str);
    (decoder->is_x86 ? find_x86_target : find_arm64_target)(decoder, instruction);
}
