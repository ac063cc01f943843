/* What differs between releases of V8, and is not among the constants that a build exports. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define V8_SUPPORTED "Node.js 18, 20, 22 and 24 to 26"

/* Offsets are from the start of an object, and sizes in bytes. */
struct v8_release {
    uint8_t major;
    uint8_t minor;

    uint8_t closure_shared;
    uint8_t shared_scope;
    uint8_t shared_script;
    uint8_t bytecode_positions;

    uint8_t code_data; /* baseline code's bytecodes, or optimized code's deoptimization data */
    uint8_t code_flags;
    uint8_t code_size;
    uint8_t regexp_kind;
    /* Indexes in deoptimization data. */
    uint8_t literals_index;
    uint8_t shared_index;

    uint8_t builtin_entry_size;
    uint8_t safepoints_start; /* where a table's length is */
    uint8_t maglev_safepoints_header;

    bool scope_has_positions_first;
    bool scope_counts_module_variables_first;
    bool positions_have_flags;
    bool has_known_translations;
};

/* NULL for one that is not known. */
const struct v8_release *v8_find_release(uint64_t major, uint64_t minor);
