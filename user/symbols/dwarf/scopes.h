/*
 * Which functions an address lies in, and what they are called. One pass over a unit indexes its
 * functions; the calls inlined into a function are indexed when an address falls in it.
 */
#pragma once

#include "symbols/dwarf/unit.h"

enum {
    MOST_INLINED_FRAMES = 256
};

/* Replaces `chain` with entries' offsets: inlined calls, innermost first, then the function. */
void unit_find_scopes(struct dwarf_unit *unit, uint64_t address, u32_vector *chain);

/* The namespace, type or function that an entry is declared in. False at the top level. */
bool entry_find_container(const struct dwarf_entry *entry, struct dwarf_entry *container);

void scope_index_destroy(struct scope_index *index);
