/* Split DWARF: a skeleton unit keeps the addresses and lines, and a .dwo or .dwp has the rest. */
#pragma once

#include "symbols/debug/debug_files.h"
#include "symbols/dwarf/unit.h"

struct split_files {
    struct debug_finder *finder;
    struct binary *binary;
    struct dwarf_file *package;
    bool has_sought_package;
    bool has_warned;
    VECTOR(struct dwarf_file *) objects;
};

/* The unit with the entries: a skeleton's other half if it can be had, or else the unit itself. */
struct dwarf_unit *unit_with_entries(struct split_files *files, struct dwarf_unit *unit);
