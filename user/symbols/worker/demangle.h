/*
 * From a linker's name to the one that people recognise: C++, Rust and D demangled, without
 * parameters or hashes, and without the suffixes of a compiler's clones (".cold", ".isra.0").
 */
#pragma once

#include <stdbool.h>

/* A longer name is cut, and ends in "...". */
typedef char demangled_name[4096];

/*
 * Returns `name`. A symbol that cannot be demangled comes back as it is. A crafted one can hang or
 * crash the demangler, so this is for the worker.
 */
const char *demangle(const char *symbol, demangled_name name);

/* The same without the demangler, which is all that it takes unless the symbol is mangled. */
const char *drop_clone_suffixes(const char *symbol, demangled_name name);

static inline bool is_mangled(const char *symbol)
{
    return symbol[0] == '_' &&
           (symbol[1] == 'Z' || symbol[1] == 'R' ||
            (symbol[1] == 'D' && ((symbol[2] >= '1' && symbol[2] <= '9') || symbol[2] == 'm')));
}
