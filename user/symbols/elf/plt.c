#include "symbols/elf/plt.h"

#include <elf.h>
#include <sys/param.h>

#include "base/text.h"

enum {
    MOST_RELOCATIONS = 1 << 23,
    MOST_SLOTS = 1 << 20,
    ARM64_BTI = 0xd503245f,
    ARM64_LONGEST_STUB = 24,
};

void plt_deinit(struct plt *plt)
{
    table_deinit(&plt->slots);
    free(plt->name);
    *plt = (struct plt){0};
}

static void prepare(struct plt *plt, const struct binary *binary)
{
    static const char *const names[] = {".rela.plt", ".rela.iplt", ".rela.dyn"};
    for (size_t i = 0; i < ARRAY_COUNT(names); i++) {
        const struct binary_section *section = binary_find_section(binary, names[i]);
        size_t count = section ? section->bytes.size / sizeof(Elf64_Rela) : 0;
        plt->relocations[i] = (struct plt_relocations){section, MIN(count, MOST_RELOCATIONS)};
    }
    plt->is_prepared = true;
}

static Elf64_Rela read_relocation(const struct binary_section *section, size_t index)
{
    Elf64_Rela relocation;
    memcpy(&relocation, section->bytes.data + index * sizeof(relocation), sizeof(relocation));
    return relocation;
}

static bool picks_at_run_time(uint32_t type)
{
    return type == R_X86_64_IRELATIVE || type == R_AARCH64_IRELATIVE;
}

static bool fills_slot(uint32_t type)
{
    return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT || type == R_AARCH64_JUMP_SLOT ||
           type == R_AARCH64_GLOB_DAT || picks_at_run_time(type);
}

static const struct table_entry *find_slot(struct plt *plt, uint64_t slot)
{
    const struct table_entry *found = table_find(&plt->slots, slot);
    for (size_t i = 0; i < ARRAY_COUNT(plt->relocations); i++) {
        struct plt_relocations *source = &plt->relocations[i];
        while (!found && source->unread && plt->slots.count < MOST_SLOTS) {
            Elf64_Rela relocation = read_relocation(source->section, --source->unread);
            if (!fills_slot(ELF64_R_TYPE(relocation.r_info)))
                continue;
            struct table_entry *entry = table_insert(&plt->slots, relocation.r_offset);
            entry->value = i << 32 | source->unread;
            found = relocation.r_offset == slot ? entry : NULL;
        }
    }
    return found;
}

/* Stubs are 8 or 16 bytes, and hold `jmp *slot(%rip)` after whatever else the linker adds. */
static uint64_t x86_slot(const struct binary_section *section, uint64_t offset)
{
    static const struct {
        uint8_t size;
        uint8_t jump_at;
        char start[6];
    } layouts[] = {
        {8, 0, "\xff\x25"},
        {8, 1, "\xf2\xff\x25"},
        {16, 0, "\xff\x25"},
        {16, 4, "\xf3\x0f\x1e\xfa"},
        {16, 5, "\xf3\x0f\x1e\xfa\xf2"},
        {16, 6, "\x41\xbb"},
        {16, 10, "\xf3\x0f\x1e\xfa\x41\xbb"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(layouts); i++) {
        uint64_t start = offset - offset % layouts[i].size;
        struct span stub = span_slice(section->bytes, start, layouts[i].size);
        if (!stub.data || memcmp(stub.data, layouts[i].start,
                                 strnlen(layouts[i].start, sizeof(layouts->start))) != 0)
            continue;
        struct cursor cursor = cursor_at(stub, layouts[i].jump_at);
        if (cursor_u16(&cursor) != 0x25ff)
            continue;
        int32_t distance = cursor_u32(&cursor);
        return section->address + start + cursor.position + distance;
    }
    return 0;
}

static int64_t sign_extend(uint64_t value, unsigned bits)
{
    return (int64_t)(value << (64 - bits)) >> (64 - bits);
}

/* Stubs start with `adrp x16, page; ldr x17, [x16, offset]`, perhaps after a `bti c`. */
static uint64_t arm64_slot(const struct binary_section *section, uint64_t offset)
{
    offset -= offset % 4;
    for (uint64_t back = 0; back < ARM64_LONGEST_STUB && back <= offset; back += 4) {
        struct cursor cursor = cursor_at(section->bytes, offset - back);
        uint32_t first = cursor_u32(&cursor);
        first = first == ARM64_BTI ? cursor_u32(&cursor) : first;
        uint64_t page = (section->address + cursor.position - 4) & ~0xfffULL;
        uint32_t second = cursor_u32(&cursor);
        if ((first & 0x9f00001f) != 0x90000010 || (second & 0xffc003ff) != 0xf9400211)
            continue;
        int64_t pages = sign_extend((first >> 3 & 0x1ffffc) | (first >> 29 & 3), 21);
        return page + pages * 4096 + (second >> 10 & 0xfff) * 8;
    }
    return 0;
}

static const struct binary_section *section_of_stub(const struct binary *binary, uint64_t address)
{
    vector_for_each(section, &binary->sections)
        if (address - section->address < section->bytes.size &&
            (starts_with(section->name, ".plt") || strcmp(section->name, ".iplt") == 0))
            return section;
    return NULL;
}

bool plt_covers(const struct binary *binary, uint64_t address)
{
    return section_of_stub(binary, address);
}

static uint64_t slot_of_stub(const struct binary *binary, uint64_t address)
{
    const struct binary_section *section = section_of_stub(binary, address);
    if (section && binary->machine == EM_X86_64)
        return x86_slot(section, address - section->address);
    if (section && binary->machine == EM_AARCH64)
        return arm64_slot(section, address - section->address);
    return 0;
}

const char *plt_name(struct plt *plt, const struct binary *binary, struct elf_symbols *symbols,
                     uint64_t address)
{
    uint64_t slot = binary->is_64_bit ? slot_of_stub(binary, address) : 0;
    if (!slot)
        return NULL;
    if (!plt->is_prepared)
        prepare(plt, binary);
    const struct table_entry *entry = find_slot(plt, slot);
    if (!entry)
        return NULL;

    const struct binary_section *section = plt->relocations[entry->value >> 32].section;
    Elf64_Rela relocation = read_relocation(section, (uint32_t)entry->value);
    struct elf_symbol_table table = elf_symbol_table_at(binary, section->link);
    const char *target = picks_at_run_time(ELF64_R_TYPE(relocation.r_info))
                             ? elf_symbols_covering(symbols, relocation.r_addend)
                             : elf_symbol_table_get(&table, ELF64_R_SYM(relocation.r_info)).name;
    if (!target || !target[0])
        return NULL;
    free(plt->name);
    plt->name = must_format("%.*s@plt", ELF_SYMBOLS_MAX_NAME, target);
    return plt->name;
}

uint64_t jump_target(const struct binary *binary, uint64_t address)
{
    struct cursor cursor = cursor_at(binary_bytes_at(binary, address), 0);
    uint32_t word = cursor_u32(&cursor);
    if (binary->machine == EM_AARCH64) {
        word = word == ARM64_BTI ? cursor_u32(&cursor) : word;
        return word >> 26 == 5 ? address + cursor.position - 4 + sign_extend(word, 26) * 4 : 0;
    }
    const uint32_t endbr64 = 0xfa1e0ff3;
    cursor = cursor_at(cursor.bytes, word == endbr64 ? 4 : 0);
    uint8_t opcode = cursor_u8(&cursor);
    size_t size = opcode == 0xe9 ? 4 : 1;
    int64_t distance = sign_extend(cursor_unsigned(&cursor, size), 8 * size);
    return opcode == 0xe9 || opcode == 0xeb ? address + cursor.position + distance : 0;
}
