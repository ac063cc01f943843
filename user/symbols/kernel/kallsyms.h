/*
 * The kernel's list of its own symbols. The list has no sizes, so a function ends where the next
 * symbol starts, or sooner where something else tells: the end of the text, of its module, or of
 * its BPF program.
 */
#pragma once

#include "base/interner.h"
#include "base/range_index.h"

struct kallsyms_extent {
    uint64_t start;
    uint64_t end;
};

/* All zeroes is an empty one. */
struct kallsyms {
    uint64_t text;       /* _text, or 0 */
    uint64_t text_start; /* _stext; 0 when the kernel hides its addresses */
    uint64_t text_end;   /* _etext */
    struct kallsyms_extent entry_text;
    struct range_index functions;
    byte_vector names;
    struct interner owners; /* "" for the kernel itself, then "bpf" and modules */
    VECTOR(struct kallsyms_extent) owner_extents;
};

struct kallsyms_function {
    const char *name;
    const char *owner;
    struct kallsyms_extent owner_extent;
    uint64_t start;
};

/* Reads only as far as `text_start`. */
void kallsyms_read_start(struct kallsyms *symbols, int descriptor);
/* `extents` holds the known ranges of modules and BPF programs. `wants_core` is for the rest. */
void kallsyms_read(struct kallsyms *symbols, int descriptor, struct range_index *extents,
                   bool wants_core);
void kallsyms_deinit(struct kallsyms *symbols);

/* Adds the ranges that a file like /proc/modules lists. */
void kallsyms_read_module_extents(int descriptor, struct range_index *extents);

bool kallsyms_find(struct kallsyms *symbols, uint64_t address, struct kallsyms_function *function);
