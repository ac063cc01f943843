#include "symbols/dwarf/unit.h"

#include <dwarf.h>
#include <sys/param.h>

enum {
    LONGEST_HEADER = 40,
    /* Reading one entry must not inflate all of a large unit. */
    LONGEST_ENTRY = 32 << 10,
    MOST_UNITS = 1 << 22,
};

static struct section *info_of(const struct dwarf_unit *unit)
{
    return dwarf_file_section(unit->file, DEBUG_INFO);
}

static bool read_header(struct dwarf_unit *unit, struct unit_bases bases)
{
    struct cursor cursor =
        cursor_at(section_read_up_to(info_of(unit), unit->offset, LONGEST_HEADER), 0);
    struct dwarf_format *format = &unit->format;
    read_initial_length(&cursor, &format->offset_size);
    uint16_t version = cursor_u16(&cursor);
    uint8_t type = version >= 5 ? cursor_u8(&cursor) : DW_UT_compile;
    if (version >= 5)
        format->address_size = cursor_u8(&cursor);
    uint64_t abbreviations = cursor_unsigned(&cursor, format->offset_size);
    if (version < 5)
        format->address_size = cursor_u8(&cursor);
    if (type == DW_UT_skeleton || type == DW_UT_split_compile)
        unit->dwo_id = cursor_u64(&cursor);
    format->version = version;
    unit->first_entry = cursor.position;
    unit->size = dwarf_table_size(info_of(unit), unit->offset);
    if (cursor.failed || version < 2 || version > 5 || type == DW_UT_type ||
        type == DW_UT_split_type || (format->address_size != 4 && format->address_size != 8) ||
        unit->size <= unit->first_entry || unit->size > SECTION_MAX_RESIDENT)
        return false;

    /* A split unit names no bases: its parts start right after their headers. */
    if (unit->file->is_split) {
        unit->str_offsets_base = bases.str_offsets + (version >= 5 ? 2 * format->offset_size : 0);
        unit->rnglists_base = bases.rnglists + 2 * format->offset_size + 4;
    }
    unit->abbreviations =
        abbreviations_get(unit->file, bases.abbreviations + abbreviations, *format);
    return unit->abbreviations;
}

static bool read_root(struct dwarf_unit *unit)
{
    struct dwarf_entry root = {0};
    if (!entry_read(unit, unit->first_entry, &root))
        return false;
    if (!unit->file->is_split) {
        unit->str_offsets_base = entry_number(&root, AT_STR_OFFSETS_BASE);
        unit->rnglists_base = entry_number(&root, AT_RNGLISTS_BASE);
    }
    unit->addr_base = entry_number(&root, AT_ADDR_BASE);
    unit->split_ranges_base = entry_number(&root, AT_SPLIT_RANGES_BASE);
    unit->base_address = entry_address(&root, AT_LOW_PC);
    unit->line_table =
        entry_has(&root, AT_LINE_TABLE) ? entry_number(&root, AT_LINE_TABLE) : NO_OFFSET;
    unit->language = entry_number(&root, AT_LANGUAGE);
    if (entry_has(&root, AT_DWO_ID))
        unit->dwo_id = entry_number(&root, AT_DWO_ID);
    return true;
}

struct dwarf_unit *unit_open(struct dwarf_file *file, uint64_t offset, struct unit_bases bases)
{
    struct dwarf_unit *unit = table_get_pointer(&file->units, offset);
    if (!unit) {
        if (!dwarf_budget_step(file->budget))
            return NULL;
        unit = must_calloc(1, sizeof(*unit));
        unit->file = file;
        unit->offset = offset;
        table_insert(&file->units, offset)->pointer = unit;
        file->budget->memory += sizeof(*unit);
        if (!read_header(unit, bases) || !read_root(unit))
            unit->file = NULL;
    }
    return unit->file ? unit : NULL;
}

bool unit_scan_next(struct dwarf_file *file)
{
    uint64_t size = dwarf_table_size(dwarf_file_section(file, DEBUG_INFO), file->scanned_size);
    if (!size || file->unit_starts.count >= MOST_UNITS || !dwarf_budget_step(file->budget))
        return false;
    vector_push(&file->unit_starts, {file->scanned_size});
    file->scanned_size += size;
    return true;
}

static struct dwarf_unit *unit_containing(struct dwarf_file *file, uint64_t offset)
{
    if (!file || file->is_split || offset >= section_size(dwarf_file_section(file, DEBUG_INFO)))
        return NULL;
    while (file->scanned_size <= offset)
        if (!unit_scan_next(file))
            return NULL;
    size_t count = vector_count_up_to(&file->unit_starts, offset, offset);
    return unit_open(file, file->unit_starts.items[count - 1].offset, (struct unit_bases){0});
}

struct cursor unit_cursor(const struct dwarf_unit *unit, uint64_t offset)
{
    return cursor_at(section_read(info_of(unit), unit->offset, unit->size), offset);
}

void unit_skip_values(const struct dwarf_unit *unit, const struct abbreviation *abbreviation,
                      struct cursor *cursor)
{
    if (abbreviation->size != FORM_SIZE_VARIES) {
        cursor_bytes(cursor, abbreviation->size);
        return;
    }
    const struct attribute_shape *shapes =
        &unit->abbreviations->shapes.items[abbreviation->first_shape];
    for (size_t i = 0; i < abbreviation->shape_count; i++)
        if (shapes[i].size != FORM_SIZE_VARIES)
            cursor_bytes(cursor, shapes[i].size);
        else
            form_read(cursor, shapes[i].form, unit->format);
}

void unit_read_values(struct dwarf_unit *unit, const struct abbreviation *abbreviation,
                      struct cursor *cursor, struct dwarf_entry *entry)
{
    entry->unit = unit;
    entry->tag = abbreviation->tag;
    entry->attributes = abbreviation->attributes;
    for (size_t i = 0; i < abbreviation->shape_count; i++) {
        const struct attribute_shape *shape =
            &unit->abbreviations->shapes.items[abbreviation->first_shape + i];
        struct dwarf_value *value = &entry->values[shape->attribute];
        *value = form_read(cursor, shape->form, unit->format);
        if (shape->form == DW_FORM_implicit_const)
            value->number = shape->implicit_value;
    }
}

bool entry_read(struct dwarf_unit *unit, uint64_t offset, struct dwarf_entry *entry)
{
    if (!unit || offset < unit->first_entry || offset >= unit->size)
        return false;
    for (size_t size = 256; size <= LONGEST_ENTRY; size *= 128) {
        struct cursor cursor = cursor_at(
            section_read(info_of(unit), unit->offset + offset, MIN(size, unit->size - offset)), 0);
        const struct abbreviation *abbreviation = unit_next_entry(unit, &cursor);
        if (!abbreviation)
            return false;
        entry->offset = offset;
        unit_read_values(unit, abbreviation, &cursor, entry);
        if (!cursor.failed)
            return true;
    }
    return false;
}

bool entry_go_to_origin(struct dwarf_entry *entry)
{
    if (!entry_has(entry, AT_ORIGIN))
        return false;
    struct dwarf_unit *unit = entry->unit;
    struct dwarf_value origin = entry->values[AT_ORIGIN];
    uint64_t offset = origin.number;
    switch (origin.form) {
    case DW_FORM_ref1:
    case DW_FORM_ref2:
    case DW_FORM_ref4:
    case DW_FORM_ref8:
    case DW_FORM_ref_udata:
        offset += unit->offset;
        break;
    case DW_FORM_ref_addr:
        if (offset - unit->offset >= unit->size)
            unit = unit_containing(unit->file, offset);
        break;
    case DW_FORM_GNU_ref_alt:
    case DW_FORM_ref_sup4:
    case DW_FORM_ref_sup8:
        unit = unit_containing(unit->file->supplement, offset);
        break;
    default:
        return false;
    }
    struct dwarf_entry found;
    if (!unit || !entry_read(unit, offset - unit->offset, &found))
        return false;
    *entry = found;
    return true;
}

uint64_t read_table_slot(struct section *section, uint64_t base, uint64_t index, size_t size)
{
    struct cursor cursor = cursor_at(section_read(section, base + index * size, size), 0);
    uint64_t value = cursor_unsigned(&cursor, size);
    return cursor.failed ? NO_OFFSET : value;
}

const char *unit_string(const struct dwarf_unit *unit, struct dwarf_value value)
{
    struct dwarf_file *file = unit->file;
    switch (value.form) {
    case DW_FORM_string:
        return value.text;
    case DW_FORM_strp:
        return section_string(dwarf_file_section(file, DEBUG_STR), value.number);
    case DW_FORM_line_strp:
        return section_string(dwarf_file_section(file, DEBUG_LINE_STR), value.number);
    case DW_FORM_GNU_strp_alt:
    case DW_FORM_strp_sup:
        return file->supplement
                   ? section_string(dwarf_file_section(file->supplement, DEBUG_STR), value.number)
                   : NULL;
    case DW_FORM_strx:
    case DW_FORM_strx1:
    case DW_FORM_strx2:
    case DW_FORM_strx3:
    case DW_FORM_strx4:
    case DW_FORM_GNU_str_index:
        return section_string(dwarf_file_section(file, DEBUG_STR),
                              read_table_slot(dwarf_file_section(file, DEBUG_STR_OFFSETS),
                                              unit->str_offsets_base, value.number,
                                              unit->format.offset_size));
    default:
        return NULL;
    }
}

const char *entry_string(const struct dwarf_entry *entry, enum attribute attribute)
{
    return entry_has(entry, attribute) ? unit_string(entry->unit, entry->values[attribute]) : NULL;
}

uint64_t unit_indexed_address(const struct dwarf_unit *unit, uint64_t index)
{
    const struct dwarf_unit *owner = unit->skeleton ? unit->skeleton : unit;
    uint64_t address = read_table_slot(dwarf_file_section(owner->file, DEBUG_ADDR),
                                       owner->addr_base, index, owner->format.address_size);
    return address == NO_OFFSET ? 0 : address;
}

uint64_t entry_address(const struct dwarf_entry *entry, enum attribute attribute)
{
    switch (entry_has(entry, attribute) ? entry->values[attribute].form : 0) {
    case DW_FORM_addr:
        return entry_number(entry, attribute);
    case DW_FORM_addrx:
    case DW_FORM_addrx1:
    case DW_FORM_addrx2:
    case DW_FORM_addrx3:
    case DW_FORM_addrx4:
    case DW_FORM_GNU_addr_index:
        return unit_indexed_address(entry->unit, entry_number(entry, attribute));
    default:
        return 0;
    }
}
