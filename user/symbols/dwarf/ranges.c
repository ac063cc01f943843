#include "symbols/dwarf/ranges.h"

#include <dwarf.h>

enum {
    LONGEST_LIST_ENTRY = 32
};

struct collector {
    struct dwarf_file *file; /* the one with the code, not a split one */
    struct range_index *index;
    uint64_t value;
};

static bool collect(const struct collector *collector, uint64_t start, uint64_t end)
{
    struct dwarf_budget *budget = collector->file->budget;
    if (start >= collector->file->lowest_code &&
        !range_index_add(collector->index, start, end, collector->value))
        budget->is_spent = true;
    return dwarf_budget_step(budget);
}

static void collect_pairs(const struct collector *collector, const struct dwarf_unit *unit,
                          uint64_t offset, uint64_t base)
{
    struct section *section = dwarf_file_section(collector->file, DEBUG_RANGES);
    size_t size = unit->format.address_size;
    for (; dwarf_budget_step(collector->file->budget); offset += 2 * size) {
        struct cursor cursor = cursor_at(section_read(section, offset, 2 * size), 0);
        uint64_t start = cursor_unsigned(&cursor, size);
        uint64_t end = cursor_unsigned(&cursor, size);
        if (!start && !end)
            return;
        if (start == UINT64_MAX >> (64 - 8 * size))
            base = end;
        else
            collect(collector, base + start, base + end);
    }
}

static uint64_t read_list_address(struct cursor *cursor, const struct dwarf_unit *unit,
                                  bool is_indexed)
{
    return is_indexed ? unit_indexed_address(unit, cursor_uleb(cursor))
                      : cursor_unsigned(cursor, unit->format.address_size);
}

static void collect_list(const struct collector *collector, const struct dwarf_unit *unit,
                         uint64_t offset, uint64_t base)
{
    struct section *section = dwarf_file_section(unit->file, DEBUG_RNGLISTS);
    bool is_base_dead = false;
    for (;;) {
        struct cursor cursor =
            cursor_at(section_read_up_to(section, offset, LONGEST_LIST_ENTRY), 0);
        uint8_t kind = cursor_u8(&cursor);
        uint64_t start = 0;
        uint64_t end = 0;
        if (kind == DW_RLE_base_address || kind == DW_RLE_base_addressx) {
            base = read_list_address(&cursor, unit, kind == DW_RLE_base_addressx);
            is_base_dead = base < collector->file->lowest_code || base >= UINT64_MAX - 1;
        } else if (kind == DW_RLE_offset_pair) {
            start = base + cursor_uleb(&cursor);
            end = base + cursor_uleb(&cursor);
            end = is_base_dead ? start : end;
        } else if (kind == DW_RLE_start_end || kind == DW_RLE_startx_endx) {
            start = read_list_address(&cursor, unit, kind == DW_RLE_startx_endx);
            end = read_list_address(&cursor, unit, kind == DW_RLE_startx_endx);
        } else if (kind == DW_RLE_start_length || kind == DW_RLE_startx_length) {
            start = read_list_address(&cursor, unit, kind == DW_RLE_startx_length);
            end = start + cursor_uleb(&cursor);
        } else {
            return;
        }
        if (cursor.failed || !collect(collector, start, end))
            return;
        offset += cursor.position;
    }
}

static uint64_t list_offset(const struct dwarf_unit *unit, struct dwarf_value value)
{
    if (value.form != DW_FORM_rnglistx)
        return value.number;
    uint64_t offset = read_table_slot(dwarf_file_section(unit->file, DEBUG_RNGLISTS),
                                      unit->rnglists_base, value.number, unit->format.offset_size);
    return offset == NO_OFFSET ? NO_OFFSET : unit->rnglists_base + offset;
}

void entry_add_ranges(const struct dwarf_entry *entry, struct range_index *index, uint64_t value)
{
    const struct dwarf_unit *unit = entry->unit;
    const struct dwarf_unit *owner = unit->skeleton ? unit->skeleton : unit;
    const struct collector collector = {owner->file, index, value};
    if (entry_has(entry, AT_RANGES) && unit->format.version >= 5) {
        collect_list(&collector, unit, list_offset(unit, entry->values[AT_RANGES]),
                     owner->base_address);
    } else if (entry_has(entry, AT_RANGES)) {
        uint64_t base = unit->skeleton ? owner->split_ranges_base : 0;
        collect_pairs(&collector, unit, base + entry_number(entry, AT_RANGES), owner->base_address);
    } else if (entry_has(entry, AT_HIGH_PC)) {
        uint64_t start = entry_address(entry, AT_LOW_PC);
        uint64_t end = entry_address(entry, AT_HIGH_PC);
        collect(&collector, start, end ? end : start + entry_number(entry, AT_HIGH_PC));
    }
}

void add_listed_unit_ranges(struct dwarf_file *file, struct range_index *index,
                            struct table *listed_units)
{
    struct section *section = dwarf_file_section(file, DEBUG_ARANGES);
    for (uint64_t offset = 0; dwarf_budget_step(file->budget);) {
        section_trim_if_large(section);
        uint8_t offset_size;
        struct cursor cursor = dwarf_table_open(section, offset, &offset_size);
        uint16_t version = cursor_u16(&cursor);
        const struct collector collector = {file, index, cursor_unsigned(&cursor, offset_size)};
        size_t size = cursor_u8(&cursor);
        cursor_u8(&cursor); /* the size of a segment selector */
        if (cursor.failed || version != 2 || (size != 4 && size != 8) ||
            listed_units->count >= RANGE_INDEX_MAX_COUNT / 4)
            break;
        cursor_bytes(&cursor, -cursor.position % (2 * size));
        /* A discarded function can look like the end of the list, so go by the length. */
        while (cursor_remaining(&cursor) >= 2 * size) {
            uint64_t start = cursor_unsigned(&cursor, size);
            uint64_t length = cursor_unsigned(&cursor, size);
            if (length)
                table_insert(listed_units, collector.value);
            if (!collect(&collector, start, start + length))
                break;
        }
        offset += cursor.bytes.size;
    }
    section_trim(section);
}
