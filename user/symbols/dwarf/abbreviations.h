/* Abbreviations: the shapes of a unit's entries, prepared so that most are passed in one step. */
#pragma once

#include "symbols/dwarf/file.h"
#include "symbols/dwarf/form.h"

/* The attributes that naming reads. */
enum attribute {
    AT_NAME,
    AT_LINKAGE_NAME,
    AT_LOW_PC,
    AT_HIGH_PC,
    AT_RANGES,
    AT_ORIGIN, /* an abstract origin, or a specification */
    AT_SIBLING,
    AT_DECLARATION,
    AT_DECL_LINE,
    AT_DECL_COLUMN,
    AT_CALL_FILE,
    AT_CALL_LINE,
    AT_CALL_COLUMN,
    AT_CALL_DISCRIMINATOR,
    AT_LINE_TABLE,
    AT_DIRECTORY,
    AT_LANGUAGE,
    AT_STR_OFFSETS_BASE,
    AT_ADDR_BASE,
    AT_RNGLISTS_BASE,
    AT_SPLIT_RANGES_BASE,
    AT_DWO_NAME,
    AT_DWO_ID,
    AT_OTHER,
};

#define ATTRIBUTE_BIT(attribute) (1U << (attribute))

struct attribute_shape {
    uint32_t implicit_value;
    uint16_t form;
    uint8_t attribute;
    int8_t size;
};

struct abbreviation {
    uint32_t first_shape;
    uint32_t attributes; /* bits */
    uint16_t shape_count;
    uint16_t tag; /* 0 for a code that is not defined */
    int16_t size; /* of all the values, or FORM_SIZE_VARIES */
    bool has_children;
};

struct abbreviations {
    VECTOR(struct abbreviation) by_code;
    VECTOR(struct attribute_shape) shapes;
};

/* NULL if they are damaged. The file owns them until abbreviations_forget_all. */
const struct abbreviations *abbreviations_get(struct dwarf_file *file, uint64_t offset,
                                              struct dwarf_format format);
void abbreviations_forget_all(struct dwarf_file *file);
