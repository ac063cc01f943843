#include "runtimes/go/binary/locate.h"

#include <elf.h>
#include <sys/param.h>

enum {
    MAX_SCANNED_BYTES = 256 << 20, /* of writable data, in one search */
    QUICK_SCAN_BYTES = 64 << 10,
    MAX_NOTE_BYTES = 4096,
};

static const char build_info_magic[14] = "\xff Go buildinf:";

static struct span first_bytes(struct span bytes, uint64_t most)
{
    return span_slice(bytes, 0, MIN(bytes.size, most));
}

static bool is_writable(const struct binary_segment *segment)
{
    return segment->type == PT_LOAD && (segment->flags & PF_W);
}

static const struct binary_section *find_table_section(const struct binary *binary)
{
    const struct binary_section *section = binary_find_section(binary, ".gopclntab");
    return section ? section : binary_find_section(binary, ".data.rel.ro.gopclntab");
}

static bool has_go_note(const struct binary *binary)
{
    static const char type_and_owner[8] = "\4\0\0\0Go\0";
    vector_for_each(segment, &binary->segments) {
        if (segment->type != PT_NOTE)
            continue;
        struct span notes = span_slice(binary->image.bytes, segment->offset,
                                       MIN(segment->file_size, MAX_NOTE_BYTES));
        if (notes.data && memmem(notes.data, notes.size, type_and_owner, sizeof(type_and_owner)))
            return true;
    }
    return false;
}

static struct span scan_for_build_info(const struct binary *binary, uint64_t budget,
                                       uint64_t *address)
{
    vector_for_each(segment, &binary->segments) {
        if (!is_writable(segment))
            continue;
        struct span bytes = first_bytes(binary_bytes_at(binary, segment->address), budget);
        budget -= bytes.size;
        for (size_t at = -segment->address % 16; bytes.data && at + 32 <= bytes.size; at += 16) {
            *address = segment->address + at;
            if (memcmp(bytes.data + at, build_info_magic, sizeof(build_info_magic)) == 0)
                return binary_bytes_at(binary, *address);
        }
    }
    return (struct span){0};
}

bool go_is_present(const struct binary *binary)
{
    if (!binary->is_64_bit)
        return false;
    if (binary->sections.count <= 1) {
        uint64_t address;
        return has_go_note(binary) || scan_for_build_info(binary, QUICK_SCAN_BYTES, &address).data;
    }
    const struct binary_section *section = find_table_section(binary);
    if (!section)
        section = binary_find_section(binary, ".noptrdata");
    /* A separate debug file has the headers of these sections, and nothing in them. */
    return section && section->type != SHT_NOBITS;
}

enum go_format go_format_at(const struct go_data *data, uint64_t address)
{
    struct cursor cursor = cursor_at(binary_bytes_at(data->binary, address), 0);
    uint32_t magic = cursor_u32(&cursor);
    uint16_t padding = cursor_u16(&cursor);
    uint8_t quantum = cursor_u8(&cursor);
    if (padding || (quantum != 1 && quantum != 2 && quantum != 4) || cursor_u8(&cursor) != 8)
        return GO_FORMAT_UNKNOWN;
    switch (magic) {
    case 0xfffffffb:
        return GO_FORMAT_1_2;
    case 0xfffffffa:
        return GO_FORMAT_1_16;
    case 0xfffffff0:
        return GO_FORMAT_1_18;
    default:
        /* A later magic, or one that an obfuscator changed, must pass the checks of the newest. */
        return GO_FORMAT_1_20;
    }
}

/* A moduledata starts with the table's address, and goes on with that of its first part. */
static bool is_module(struct go_data *data, uint64_t address, uint64_t table)
{
    uint64_t names = go_data_pointer(data, address + 8) - table;
    if (names >= 64 && names <= 256) {
        enum go_format format = go_format_at(data, table);
        uint64_t field = table + (format == GO_FORMAT_1_16 ? 24 : 32);
        return format >= GO_FORMAT_1_16 && go_data_number(data, field, 8) == names;
    }
    return go_data_pointer(data, address + 24) == table + 16 &&
           go_format_at(data, table) == GO_FORMAT_1_2;
}

/* With `table` 0, the module of any table will do. */
static uint64_t scan_for_module(struct go_data *data, uint64_t start, struct span bytes,
                                uint64_t table)
{
    struct cursor cursor = cursor_at(bytes, -start % 8);
    while (cursor_remaining(&cursor) >= 8) {
        uint64_t address = start + cursor.position;
        uint64_t pointer = go_data_relocate(data, address, cursor_u64(&cursor));
        if (pointer && (!table || pointer == table) && is_module(data, address, pointer))
            return address;
    }
    return 0;
}

uint64_t go_find_module(struct go_data *data, uint64_t table)
{
    const struct binary *binary = data->binary;
    uint64_t budget = MAX_SCANNED_BYTES;
    const struct binary_section *section = binary_find_section(binary, ".go.module");
    if (!section)
        section = binary_find_section(binary, ".noptrdata");
    uint64_t module = 0;
    if (section)
        module =
            scan_for_module(data, section->address, first_bytes(section->bytes, budget), table);
    vector_for_each(segment, &binary->segments) {
        if (module || !is_writable(segment))
            continue;
        struct span bytes = first_bytes(binary_bytes_at(binary, segment->address), budget);
        budget -= bytes.size;
        module = scan_for_module(data, segment->address, bytes, table);
    }
    return module;
}

uint64_t go_find_table(struct go_data *data)
{
    const struct binary_section *section = find_table_section(data->binary);
    if (section && go_format_at(data, section->address) != GO_FORMAT_UNKNOWN)
        return section->address;
    /* Searching for the table's magic would also find Go programs that this one embeds. */
    uint64_t module = go_find_module(data, 0);
    return module ? go_data_pointer(data, module) : 0;
}

/* Such as "go1.21.3 X:boringcrypto" or "devel go1.27-0a1b2c". */
static unsigned parse_release(struct span version)
{
    char text[64] = "";
    if (version.data)
        memcpy(text, version.data, MIN(version.size, sizeof(text) - 1));
    const char *found = strstr(text, "go1.");
    unsigned long release = found ? strtoul(found + strlen("go1."), NULL, 10) : 0;
    return release < 1000 ? release : 0;
}

unsigned go_find_release(struct go_data *data)
{
    enum {
        FLAGS = 15,
        HAS_INLINE_STRINGS = 2,
        VERSION_POINTER = 16,
        INLINE_VERSION = 32
    };
    const struct binary *binary = data->binary;
    const struct binary_section *section = binary_find_section(binary, ".go.buildinfo");
    uint64_t address = section ? section->address : 0;
    struct span info = section ? section->bytes : (struct span){0};
    if (binary->sections.count <= 1)
        info = scan_for_build_info(binary, MAX_SCANNED_BYTES, &address);
    if (!info.data || info.size < INLINE_VERSION)
        return 0;
    if (info.data[FLAGS] & HAS_INLINE_STRINGS) {
        struct cursor cursor = cursor_at(info, INLINE_VERSION);
        uint64_t length = cursor_uleb(&cursor);
        return parse_release(cursor_bytes(&cursor, length));
    }
    uint64_t string = go_data_pointer(data, address + VERSION_POINTER);
    return parse_release(span_slice(binary_bytes_at(binary, go_data_pointer(data, string)), 0,
                                    go_data_number(data, string + 8, 8)));
}
