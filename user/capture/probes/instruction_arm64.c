/* The kernel emulates a return here, so only the flow matters. */
#include "capture/probes/instruction.h"

#include "machine.h"

#ifdef MACHINE_ARM64

#define NOP 0xd503201f

enum {
    FIRST_STUB_REGISTER = 16 /* the linker's stubs jump through this one or the next */
};

const uint8_t result_register = 0;
const uint8_t first_argument_register = 0;

uint64_t registers_kept_at_entry(unsigned argument_count)
{
    (void)argument_count;
    return ~0ULL;
}

/* The signed number of instructions in some bits, as bytes. */
static int64_t distance(uint32_t word, unsigned lowest_bit, unsigned bit_count)
{
    return (int64_t)((int32_t)(word << (32 - lowest_bit - bit_count)) >> (32 - bit_count)) * 4;
}

static enum instruction_flow flow_of(uint32_t word, int64_t *offset)
{
    if ((word & 0x7c000000) == 0x14000000) { /* b, bl */
        *offset = distance(word, 0, 26);
        return word >> 31 ? FLOW_CALL : FLOW_JUMP;
    }
    if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000) { /* b.cond, cbz */
        *offset = distance(word, 5, 19);
        return FLOW_BRANCH;
    }
    if ((word & 0x7e000000) == 0x36000000) { /* tbz */
        *offset = distance(word, 5, 14);
        return FLOW_BRANCH;
    }
    if ((word & 0xfffff000) == 0xd65f0000)
        return FLOW_RETURN;
    if ((word & 0xfffffc1f) == 0xd61f0000) /* br */
        return (word >> 5 & 30) == FIRST_STUB_REGISTER ? FLOW_NOWHERE : FLOW_TABLE;
    if ((word & 0xfffffc1f) == 0xd63f0000) /* blr */
        return FLOW_CALL;
    return (word & 0xffe0001f) == 0xd4200000 || word < 0x10000 ? FLOW_NOWHERE : FLOW_NEXT;
}

bool instruction_decode(struct span code, uint64_t address, struct instruction *instruction)
{
    struct cursor cursor = cursor_at(code, 0);
    int64_t offset = 0;
    uint32_t word = cursor_u32(&cursor);
    enum instruction_flow flow = flow_of(word, &offset);
    *instruction = (struct instruction){address,
                                        address + offset,
                                        sizeof(uint32_t),
                                        flow,
                                        .is_emulated = flow != FLOW_NEXT,
                                        .is_nop = word == NOP,
                                        .written = ~0ULL,
                                        .loses_stack = true};
    return !cursor.failed && address % sizeof(uint32_t) == 0;
}

#endif
