/* Forms: the ways in which an attribute's value can be written. */
#pragma once

#include "base/cursor.h"

struct dwarf_format {
    uint8_t version;
    uint8_t address_size;
    uint8_t offset_size;
};

/* Not yet resolved: the form tells whether the number is a constant, an index or an offset. */
struct dwarf_value {
    uint32_t form;
    union {
        uint64_t number;
        const char *text; /* for DW_FORM_string */
    };
};

enum {
    FORM_SIZE_VARIES = -1
};

int form_size(uint32_t form, struct dwarf_format format);

/* An unknown form fails the cursor. A block is passed over. */
struct dwarf_value form_read(struct cursor *cursor, uint32_t form, struct dwarf_format format);
