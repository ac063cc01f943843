/*
 * From a linker's name to the one that people recognise: C++ and Rust demangled, without
 * parameters or hashes, and without the suffixes of a compiler's clones (".cold", ".isra.0").
 */
#pragma once

#include "symbols/fence.h"

enum {
    DEMANGLED_NAME_SIZE = 4096 /* a longer name is cut, and ends in "..." */
};

/* All zeroes is ready for use. */
struct demangler {
    struct fence fence;
    unsigned accidents;
    char name[DEMANGLED_NAME_SIZE];
};

/* Valid until the next call. A name that cannot be demangled comes back as it is. */
const char *demangle(struct demangler *demangler, const char *symbol);

/*
 * Ends the work on one file, on the thread that did it. A file whose names keep hanging or
 * crashing the demangler has the rest of them left mangled, up to this call.
 */
void demangler_rest(struct demangler *demangler);

static inline bool is_mangled(const char *symbol)
{
    return symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R');
}
