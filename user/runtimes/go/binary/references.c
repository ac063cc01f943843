#include "runtimes/go/binary/references.h"

#include <elf.h>
#include <sys/param.h>

#include "unwind/code/x86_decode.h"

enum {
    MAX_CODE = 32 << 10,
    ARM64_REGISTERS = 32,
    ARM64_TEMPORARY = 27,
};

static enum go_access x86_access(const struct x86_instruction *instruction)
{
    if (instruction->map)
        return instruction->opcode == 0x11 ? GO_WRITES : GO_READS;
    switch (instruction->opcode) {
    case 0x8d:
        return GO_TAKES_ADDRESS;
    case 0x88:
    case 0x89:
    case 0xc6:
    case 0xc7:
        return GO_WRITES;
    default:
        return GO_READS;
    }
}

static void list_x86(struct span code, uint64_t address, go_references *found)
{
    struct x86_instruction instruction;
    for (size_t at = 0; at < code.size && x86_decode(span_from(code, at), &instruction);) {
        at += instruction.length;
        if (instruction.is_memory && instruction.operand == X86_RIP)
            vector_push(found, {address + at + instruction.displacement, x86_access(&instruction)});
    }
}

static uint64_t arm64_page(uint32_t word, uint64_t address)
{
    uint64_t pages = (word >> 5 & 0x7ffff) << 2 | (word >> 29 & 3);
    return (address & ~0xfffULL) + (uint64_t)((int64_t)(pages << 43) >> 31);
}

/* A load or a store of one or two registers, at an offset from `base`. */
static bool add_arm64_access(uint32_t word, uint64_t base, go_references *found)
{
    if ((word & 0x3b000000) == 0x39000000) {
        vector_push(found, {base + ((word >> 10 & 0xfffULL) << (word >> 30)),
                            word >> 22 & 3 ? GO_READS : GO_WRITES});
        return true;
    }
    if ((word & 0xffbf8000) != 0xa9000000)
        return false;
    vector_push(found, {base, word >> 22 & 1 ? GO_READS : GO_WRITES});
    vector_push(found, {base + 8, word >> 22 & 1 ? GO_READS : GO_WRITES});
    return true;
}

/* adrp gives a page, an add may complete the address, and the next instruction may use it. */
static void list_arm64(struct span code, uint64_t address, go_references *found)
{
    for (size_t at = 0; at < code.size; at += 4) {
        struct cursor cursor = cursor_at(code, at);
        uint32_t word = cursor_u32(&cursor);
        if ((word & 0x9f000000) != 0x90000000)
            continue;
        uint64_t target = arm64_page(word, address + at);
        uint32_t holder = word % ARM64_REGISTERS;
        uint32_t next = cursor_u32(&cursor);
        bool adds = (next & 0xffc00000) == 0x91000000 && (next >> 5) % ARM64_REGISTERS == holder;
        if (adds) {
            target += next >> 10 & 0xfff;
            holder = next % ARM64_REGISTERS;
            next = cursor_u32(&cursor);
        }
        bool is_used = holder == ARM64_TEMPORARY && (next >> 5) % ARM64_REGISTERS == holder &&
                       add_arm64_access(next, target, found);
        /* An atomic load, ldar, has no offset, and is a plain move on x86-64. */
        bool is_loaded =
            (next & 0x3ffffc00) == 0x08dffc00 && (next >> 5) % ARM64_REGISTERS == holder;
        if (adds && !is_used)
            vector_push(found, {target, GO_TAKES_ADDRESS | (is_loaded ? GO_READS : 0)});
    }
}

/* Code that can be linked with other Go code reaches variables through the global offset table. */
static void follow_offset_table(struct go_table *table, go_references *found)
{
    const struct binary_section *section = binary_find_section(table->data.binary, ".got");
    vector_for_each(reference, found)
        if (section && reference->address - section->address < section->size)
            *reference = (struct go_reference){go_data_pointer(&table->data, reference->address),
                                               GO_ANY_ACCESS};
}

void go_references_of(struct go_table *table, const char *function, go_references *found)
{
    const struct binary *binary = table->data.binary;
    struct go_function code;
    found->count = 0;
    if (!go_table_find_in_runtime(table, function, &code))
        return;
    struct span bytes =
        span_slice(binary_bytes_at(binary, code.entry), 0, MIN(code.end - code.entry, MAX_CODE));
    (binary->machine == EM_AARCH64 ? list_arm64 : list_x86)(bytes, code.entry, found);
    follow_offset_table(table, found);
}

bool go_references_include(const go_references *references, uint64_t address, enum go_access access)
{
    vector_for_each(reference, references)
        if (reference->address == address && reference->access & access)
            return true;
    return false;
}
