/*
 * A unit's line table. Its program is run once, keeping the machine's state every few dozen rows,
 * and a look-up runs it again from the nearest of those.
 */
#pragma once

#include "symbols/dwarf/unit.h"

struct line_row {
    uint64_t address;
    uint32_t file;
    uint32_t line;
    uint32_t column;
    uint32_t discriminator; /* tells apart the blocks of code that one line has */
};

/* `function_line` is where the function that is named there is declared, or 0. */
bool unit_find_line(struct dwarf_unit *unit, uint64_t address, uint32_t function_line,
                    struct line_row *row);

/* "" if it is not known. Lives as long as the unit. */
const char *unit_file_path(struct dwarf_unit *unit, uint64_t file);

void line_table_destroy(struct line_table *table);
