/* What a function's entry, and the declarations behind it, say that it is called. */
#pragma once

#include "symbols/dwarf/unit.h"

enum {
    DWARF_MAX_NAME = 4096
};

struct entry_names {
    const char *name;         /* or NULL */
    const char *linkage_name; /* or NULL */
    uint32_t first_line;
    uint32_t first_column;
    struct dwarf_entry declaration; /* the last entry of the chain, which sits in the true scope */
};

void entry_read_names(const struct dwarf_entry *entry, struct entry_names *names);

bool language_has_namespaces(uint16_t language);

/* "outer::Type::name", for a function that has no mangled name to tell it. The caller frees it. */
char *entry_qualified_name(const struct entry_names *names);
