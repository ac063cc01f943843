#include "unwind/cfi/cfi_entry.h"

#include <dwarf.h>

/* The largest in Debian's compilers are 100 KB and 20 bytes. */
enum {
    MAX_FUNCTION_ENTRY = 1 << 20,
    MAX_COMMON_ENTRY = 1024,
};

struct entry {
    struct cursor body; /* over the section, cut at the entry's end */
    bool is_common;
    uint64_t common_offset;
};

uint64_t cfi_read_encoded(struct cursor *cursor, uint8_t encoding, uint64_t address,
                          uint8_t address_size)
{
    uint64_t base = 0;
    if ((encoding & 0x70) == DW_EH_PE_pcrel)
        base = address + cursor->position;
    else if ((encoding & 0x70) == DW_EH_PE_datarel)
        base = address;
    else if (encoding & 0x70)
        cursor_fail(cursor);

    switch (encoding & 0x0f) {
    case DW_EH_PE_absptr:
        return base + cursor_unsigned(cursor, address_size);
    case DW_EH_PE_uleb128:
        return base + cursor_uleb(cursor);
    case DW_EH_PE_sleb128:
        return base + cursor_sleb(cursor);
    case DW_EH_PE_udata2:
        return base + cursor_u16(cursor);
    case DW_EH_PE_sdata2:
        return base + (int16_t)cursor_u16(cursor);
    case DW_EH_PE_udata4:
        return base + cursor_u32(cursor);
    case DW_EH_PE_sdata4:
        return base + (int32_t)cursor_u32(cursor);
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return base + cursor_u64(cursor);
    default:
        cursor_fail(cursor);
        return 0;
    }
}

static bool read_entry(const struct cfi_section *section, uint64_t offset, struct entry *entry)
{
    struct cursor cursor = cursor_at(section->bytes, offset);
    uint64_t length = cursor_u32(&cursor);
    bool is_wide = length == UINT32_MAX;
    if (is_wide)
        length = cursor_u64(&cursor);
    if (!length || length > cursor_remaining(&cursor))
        return false;
    cursor.bytes.size = cursor.position + length;

    uint64_t position = cursor.position;
    if (section->is_debug_frame) {
        entry->common_offset = cursor_unsigned(&cursor, is_wide ? 8 : 4);
        entry->is_common = entry->common_offset == (is_wide ? UINT64_MAX : UINT32_MAX);
    } else {
        uint32_t distance = cursor_u32(&cursor);
        entry->common_offset = position - distance;
        entry->is_common = distance == 0;
    }
    entry->body = cursor;
    return !cursor.failed;
}

uint64_t cfi_next_entry(const struct cfi_section *section, uint64_t offset)
{
    struct entry entry;
    return read_entry(section, offset, &entry) ? entry.body.bytes.size : 0;
}

static bool read_augmentation(const struct cfi_section *section, const char *letters,
                              struct cursor *cursor, struct cfi_common *common)
{
    if (*letters != 'z')
        return !*letters;
    common->has_augmentation_data = true;
    struct cursor data = cursor_at(cursor_bytes(cursor, cursor_uleb(cursor)), 0);
    for (letters++; *letters; letters++) {
        if (*letters == 'R')
            common->address_encoding = cursor_u8(&data);
        else if (*letters == 'L')
            cursor_u8(&data);
        else if (*letters == 'P')
            cfi_read_encoded(&data, cursor_u8(&data) & 0x0f, 0, section->address_size);
        else if (*letters == 'S')
            common->is_signal_frame = true;
        else if (*letters != 'B' && *letters != 'G') /* arm64's second key and tagged stack */
            return false;
    }
    return !data.failed;
}

static bool read_common(const struct cfi_section *section, uint64_t offset,
                        struct cfi_common *common)
{
    struct entry entry;
    if (!read_entry(section, offset, &entry) || !entry.is_common ||
        cursor_remaining(&entry.body) > MAX_COMMON_ENTRY)
        return false;
    struct cursor *cursor = &entry.body;
    uint8_t version = cursor_u8(cursor);
    const char *augmentation = cursor_string(cursor);
    if (version >= 4 && (cursor_u8(cursor) != section->address_size || cursor_u8(cursor) != 0))
        return false;
    *common = (struct cfi_common){.offset = offset, .code_alignment = cursor_uleb(cursor)};
    common->data_alignment = cursor_sleb(cursor);
    common->return_column = version == 1 ? cursor_u8(cursor) : cursor_uleb(cursor);
    if (!read_augmentation(section, augmentation, cursor, common))
        return false;
    common->program = cursor_bytes(cursor, cursor_remaining(cursor));
    return !cursor->failed && version >= 1 && version <= 4;
}

bool cfi_read_function(const struct cfi_section *section, uint64_t offset,
                       struct cfi_function *function)
{
    struct entry entry;
    if (!read_entry(section, offset, &entry) || entry.is_common ||
        cursor_remaining(&entry.body) > MAX_FUNCTION_ENTRY)
        return false;
    if (function->section != section || function->common.offset != entry.common_offset) {
        function->section = NULL;
        if (!read_common(section, entry.common_offset, &function->common))
            return false;
        function->section = section;
    }
    struct cursor *cursor = &entry.body;
    uint8_t encoding = function->common.address_encoding;
    function->start = cfi_read_encoded(cursor, encoding, section->address, section->address_size);
    function->end =
        function->start + cfi_read_encoded(cursor, encoding & 0x0f, 0, section->address_size);
    if (function->common.has_augmentation_data)
        cursor_bytes(cursor, cursor_uleb(cursor));
    function->program = cursor_bytes(cursor, cursor_remaining(cursor));
    return !cursor->failed && function->start < function->end;
}
