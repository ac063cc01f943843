/* A unit, the entries in it, and what their values mean. */
#pragma once

#include "base/range_index.h"
#include "symbols/dwarf/abbreviations.h"

#define NO_OFFSET UINT64_MAX

struct dwarf_unit {
    struct dwarf_file *file; /* NULL for one that could not be read */
    uint64_t offset;
    uint64_t size;
    uint32_t first_entry; /* like every entry's offset, from the start of the unit */
    struct dwarf_format format;
    const struct abbreviations *abbreviations;

    uint64_t base_address;
    uint64_t str_offsets_base;
    uint64_t addr_base;
    uint64_t rnglists_base;
    uint64_t split_ranges_base;
    uint64_t line_table;
    uint64_t dwo_id;
    uint16_t language;

    struct dwarf_unit *skeleton; /* of a split unit, whose addresses are there */

    /* Made when first needed, by those who know them. */
    struct dwarf_unit *split;
    bool has_sought_split;
    struct scope_index *scopes;
    struct line_table *lines;
};

struct dwarf_entry {
    struct dwarf_unit *unit;
    uint32_t offset;
    uint16_t tag;
    uint32_t attributes;
    struct dwarf_value values[AT_OTHER + 1];
};

/* Where a unit's parts start in the sections of a .dwp. Zeroes for any other file. */
struct unit_bases {
    uint64_t abbreviations;
    uint64_t str_offsets;
    uint64_t rnglists;
};

/* NULL if there is no usable unit there. The file owns it. */
struct dwarf_unit *unit_open(struct dwarf_file *file, uint64_t offset, struct unit_bases bases);

/* Notes one more unit in the file's `unit_starts`. False at the end. */
bool unit_scan_next(struct dwarf_file *file);

struct cursor unit_cursor(const struct dwarf_unit *unit, uint64_t offset);

/* Reads an entry's code. NULL ends a list of children, or comes with a failed cursor. */
static inline const struct abbreviation *unit_next_entry(const struct dwarf_unit *unit,
                                                         struct cursor *cursor)
{
    bool is_short = cursor_remaining(cursor) && cursor->bytes.data[cursor->position] < 0x80;
    uint64_t code = is_short ? cursor->bytes.data[cursor->position++] : cursor_uleb(cursor);
    const struct abbreviations *table = unit->abbreviations;
    if (code && code < table->by_code.count && table->by_code.items[code].tag)
        return &table->by_code.items[code];
    if (code)
        cursor_fail(cursor);
    return NULL;
}

/* After unit_next_entry, one of these two. */
void unit_skip_values(const struct dwarf_unit *unit, const struct abbreviation *abbreviation,
                      struct cursor *cursor);
void unit_read_values(struct dwarf_unit *unit, const struct abbreviation *abbreviation,
                      struct cursor *cursor, struct dwarf_entry *entry);

bool entry_read(struct dwarf_unit *unit, uint64_t offset, struct dwarf_entry *entry);
/* Replaces the entry with its abstract origin or its declaration, if it has one. */
bool entry_go_to_origin(struct dwarf_entry *entry);

static inline bool entry_has(const struct dwarf_entry *entry, enum attribute attribute)
{
    return entry->attributes & ATTRIBUTE_BIT(attribute);
}

static inline uint64_t entry_number(const struct dwarf_entry *entry, enum attribute attribute)
{
    return entry_has(entry, attribute) ? entry->values[attribute].number : 0;
}

/* These two give NULL for no string. */
const char *unit_string(const struct dwarf_unit *unit, struct dwarf_value value);
const char *entry_string(const struct dwarf_entry *entry, enum attribute attribute);

/* These two give 0 for no address. */
uint64_t unit_indexed_address(const struct dwarf_unit *unit, uint64_t index);
uint64_t entry_address(const struct dwarf_entry *entry, enum attribute attribute);

/* One number of a table in a section, or NO_OFFSET. */
uint64_t read_table_slot(struct section *section, uint64_t base, uint64_t index, size_t size);
