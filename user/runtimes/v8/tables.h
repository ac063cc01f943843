/* Decodes the tables that lead from a place in V8's code to a place in the source. */
#pragma once

#include "base/cursor.h"

#define V8_NOWHERE (-1)

struct v8_source_position {
    int32_t offset;   /* in the script, or V8_NOWHERE */
    int32_t inlining; /* V8_NOWHERE in the function that was compiled */
};

/* Of each bytecode, with no prefix and with each of the two that widen its operands. */
struct v8_bytecode_sizes {
    uint8_t by_width[3][256];
};

/* The bytecodes that one of the interpreter's handlers is for. */
struct v8_handled {
    uint8_t first;
    uint8_t last;
    uint8_t width; /* an index in `by_width` */
    bool jumps;
};

struct v8_source_position v8_unpack_position(uint64_t packed);

/* For an offset in bytecodes or instructions. `has_flags` is a release's `positions_have_flags`. */
struct v8_source_position v8_find_position(struct span table, bool has_flags, int64_t offset);

/*
 * The offset of the bytecode that an instruction of baseline code belongs to. V8_NOWHERE for the
 * prologue. False if the table and the bytecodes do not go together.
 */
bool v8_find_bytecode(struct span table, struct span bytecodes,
                      const struct v8_bytecode_sizes *sizes, uint64_t offset, int64_t *bytecode);

/*
 * The offset of the bytecode that a handler is at, or V8_NOWHERE. Neither offset can be trusted: a
 * handler may use the register of `running` for anything, and `saved` may be an earlier bytecode's.
 */
int64_t v8_find_handled(struct span bytecodes, const struct v8_bytecode_sizes *sizes,
                        struct v8_handled handled, int64_t running, int64_t saved);

struct v8_safepoint_format {
    size_t start;
    size_t header_size;
    size_t extra_entry_size;
};

struct v8_safepoint {
    uint64_t offset; /* that the call returns to */
    int64_t exit;    /* its index in the deoptimization data, or V8_NOWHERE */
};

/*
 * Of the call that returns to `offset`. When optimized code is given up, its frames are made to
 * return to exits at its end, which count too.
 */
struct v8_safepoint v8_find_safepoint(struct span safepoints, struct v8_safepoint_format format,
                                      uint64_t offset);
