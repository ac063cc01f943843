#include "symbols/dwarf/abbreviations.h"

#include <dwarf.h>

enum {
    LARGEST_CODE = 1 << 16,
    MOST_SHAPES_OF_AN_ENTRY = 64,
    FIRST_READ_SIZE = 16 << 10,
    LARGEST_TABLE = 4 << 20,
};

/* DW_AT_GNU_discriminator, which older versions of dwarf.h lack. */
#define GNU_DISCRIMINATOR 0x2136

static enum attribute attribute_of(uint64_t code)
{
    switch (code) {
    case DW_AT_name:
        return AT_NAME;
    case DW_AT_linkage_name:
    case DW_AT_MIPS_linkage_name:
        return AT_LINKAGE_NAME;
    case DW_AT_low_pc:
        return AT_LOW_PC;
    case DW_AT_high_pc:
        return AT_HIGH_PC;
    case DW_AT_ranges:
        return AT_RANGES;
    case DW_AT_abstract_origin:
    case DW_AT_specification:
        return AT_ORIGIN;
    case DW_AT_sibling:
        return AT_SIBLING;
    case DW_AT_declaration:
        return AT_DECLARATION;
    case DW_AT_decl_line:
        return AT_DECL_LINE;
    case DW_AT_decl_column:
        return AT_DECL_COLUMN;
    case DW_AT_call_file:
        return AT_CALL_FILE;
    case DW_AT_call_line:
        return AT_CALL_LINE;
    case DW_AT_call_column:
        return AT_CALL_COLUMN;
    case GNU_DISCRIMINATOR:
        return AT_CALL_DISCRIMINATOR;
    case DW_AT_stmt_list:
        return AT_LINE_TABLE;
    case DW_AT_comp_dir:
        return AT_DIRECTORY;
    case DW_AT_language:
        return AT_LANGUAGE;
    case DW_AT_str_offsets_base:
        return AT_STR_OFFSETS_BASE;
    case DW_AT_addr_base:
    case DW_AT_GNU_addr_base:
        return AT_ADDR_BASE;
    case DW_AT_rnglists_base:
        return AT_RNGLISTS_BASE;
    case DW_AT_GNU_ranges_base:
        return AT_SPLIT_RANGES_BASE;
    case DW_AT_dwo_name:
    case DW_AT_GNU_dwo_name:
        return AT_DWO_NAME;
    case DW_AT_GNU_dwo_id:
        return AT_DWO_ID;
    default:
        return AT_OTHER;
    }
}

static struct abbreviation read_abbreviation(struct abbreviations *table, struct cursor *cursor,
                                             struct dwarf_format format)
{
    struct abbreviation read = {.first_shape = table->shapes.count};
    read.tag = cursor_uleb(cursor);
    read.has_children = cursor_u8(cursor);
    for (;;) {
        uint64_t code = cursor_uleb(cursor);
        struct attribute_shape shape = {.form = cursor_uleb(cursor),
                                        .attribute = attribute_of(code)};
        if (read.shape_count == MOST_SHAPES_OF_AN_ENTRY)
            cursor_fail(cursor);
        if (cursor->failed || (!code && !shape.form))
            return read;
        if (shape.form == DW_FORM_implicit_const)
            shape.implicit_value = cursor_sleb(cursor);
        shape.size = form_size(shape.form, format);
        vector_push(&table->shapes, shape);
        read.shape_count++;
        read.attributes |= ATTRIBUTE_BIT(shape.attribute);
        bool varies = read.size == FORM_SIZE_VARIES || shape.size == FORM_SIZE_VARIES;
        read.size = varies ? FORM_SIZE_VARIES : read.size + shape.size;
    }
}

static bool read_table(struct abbreviations *table, struct span bytes, struct dwarf_format format)
{
    table->by_code.count = table->shapes.count = 0;
    struct cursor cursor = cursor_at(bytes, 0);
    for (uint64_t code; (code = cursor_uleb(&cursor));) {
        if (code > LARGEST_CODE)
            return false;
        if (code >= table->by_code.count)
            vector_resize(&table->by_code, code + 1);
        table->by_code.items[code] = read_abbreviation(table, &cursor, format);
    }
    return !cursor.failed;
}

const struct abbreviations *abbreviations_get(struct dwarf_file *file, uint64_t offset,
                                              struct dwarf_format format)
{
    uint64_t key = offset << 3 | (format.version == 2) << 2 | (format.address_size & 8) >> 2 |
                   format.offset_size >> 3;
    struct abbreviations *table = table_get_pointer(&file->abbreviations, key);
    if (!table) {
        table = must_calloc(1, sizeof(*table));
        table_insert(&file->abbreviations, key)->pointer = table;
        /* A table does not say how long it is, and reading far ahead would inflate for nothing. */
        struct section *section = dwarf_file_section(file, DEBUG_ABBREV);
        bool is_read = false;
        for (size_t size = FIRST_READ_SIZE; !is_read && size <= LARGEST_TABLE; size *= 16)
            is_read = read_table(table, section_read_up_to(section, offset, size), format);
        table->by_code.count = is_read ? table->by_code.count : 0;
        file->budget->memory += table->by_code.capacity * sizeof(struct abbreviation) +
                                table->shapes.capacity * sizeof(struct attribute_shape);
        dwarf_budget_check(file->budget);
    }
    return table->by_code.count ? table : NULL;
}

void abbreviations_forget_all(struct dwarf_file *file)
{
    table_for_each(entry, &file->abbreviations) {
        struct abbreviations *table = entry->pointer;
        vector_deinit(&table->by_code);
        vector_deinit(&table->shapes);
        free(table);
    }
    table_deinit(&file->abbreviations);
}
