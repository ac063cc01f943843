/*
 * The addresses that entries and units cover. A linker leaves the entries of the functions that it
 * discarded in place, starting at or near zero, where they could overlap live code. They are
 * dropped here.
 */
#pragma once

#include "symbols/dwarf/unit.h"

void entry_add_ranges(const struct dwarf_entry *entry, struct range_index *index, uint64_t value);

/* Adds what .debug_aranges says, with units' offsets as values, and notes which units it lists. */
void add_listed_unit_ranges(struct dwarf_file *file, struct range_index *index,
                            struct table *listed_units);
