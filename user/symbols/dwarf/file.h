/*
 * The DWARF sections of one file, and the limits on reading them.
 *
 * This folder reads just what naming needs, straight from sections that are inflated on demand.
 * libdw would first inflate all of them whole, and keep them. Every read goes through a cursor and
 * every loop draws on a budget, so no input can make it crash, hang, or take unbounded memory.
 */
#pragma once

#include "base/table.h"
#include "binary/section.h"

#define DWARF_MAX_INDEX_MEMORY (128U << 20)

enum dwarf_section {
    DEBUG_INFO,
    DEBUG_ABBREV,
    DEBUG_STR,
    DEBUG_STR_OFFSETS,
    DEBUG_RNGLISTS,
    DEBUG_LINE,
    DEBUG_LINE_STR,
    DEBUG_ADDR,
    DEBUG_RANGES,
    DEBUG_ARANGES,
    DEBUG_CU_INDEX,
    DEBUG_SECTION_COUNT,
};

/* Shared by a file, its supplement and its split units. */
struct dwarf_budget {
    int64_t deadline; /* on the thread's CPU clock */
    size_t memory;    /* in what has been parsed from units */
    uint32_t steps;
    bool is_spent;
};

struct unit_start {
    uint64_t offset;
};

struct dwarf_file {
    struct binary *binary;
    struct dwarf_budget *budget;
    bool is_split;
    uint64_t lowest_code; /* the entries of discarded functions have addresses below this */
    struct section *sections[DEBUG_SECTION_COUNT];
    bool was_tried[DEBUG_SECTION_COUNT];
    struct dwarf_file *supplement; /* borrowed */

    struct table units;         /* by offset */
    struct table abbreviations; /* by offset and format */
    VECTOR(struct unit_start) unit_starts;
    uint64_t scanned_size; /* `unit_starts` is complete up to here */
};

/* Holds a reference to the binary. */
struct dwarf_file *dwarf_file_create(struct binary *binary, struct dwarf_budget *budget,
                                     bool is_split);
/* Its units must have been forgotten. */
void dwarf_file_destroy(struct dwarf_file *file);

/* NULL if it is missing or unusable. */
struct section *dwarf_file_section(struct dwarf_file *file, enum dwarf_section which);

/* These accept NULL. Trimming ends the life of every span and string that was read. */
void dwarf_file_trim(struct dwarf_file *file, bool only_if_large);
size_t dwarf_file_memory(const struct dwarf_file *file);

void dwarf_budget_check(struct dwarf_budget *budget);

/* Whether work may go on. */
static inline bool dwarf_budget_step(struct dwarf_budget *budget)
{
    if (++budget->steps % 4096 == 0)
        dwarf_budget_check(budget);
    return !budget->is_spent;
}

/* Reads the length that starts most tables, and tells whether offsets have 4 or 8 bytes. */
static inline uint64_t read_initial_length(struct cursor *cursor, uint8_t *offset_size)
{
    uint32_t length = cursor_u32(cursor);
    *offset_size = length == UINT32_MAX ? 8 : 4;
    return length == UINT32_MAX ? cursor_u64(cursor) : length;
}

/* The size of the table at an offset, with its length. 0 if it does not fit in the section. */
uint64_t dwarf_table_size(struct section *section, uint64_t offset);
/* A cursor over that table, just past its length. */
struct cursor dwarf_table_open(struct section *section, uint64_t offset, uint8_t *offset_size);
