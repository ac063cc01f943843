/* The function symbols of a program, gathered from its own tables and from its debug files. */
#pragma once

#include "base/table.h"
#include "symbols/elf/symbol_order.h"

/* All zeroes is an empty one. It borrows the binaries that it reads. */
struct elf_symbols {
    VECTOR(struct elf_symbol_table) tables;
    struct symbol_order sized;
    struct symbol_order sizeless;
    VECTOR(struct { uint32_t number; }) sources; /* each comes before its static functions */
    VECTOR(struct elf_symbol) resolvers;         /* each picks a variant as the file is loaded */
    bool has_compared_statics;
    struct table shared_names; /* their hashes */
    byte_vector name;
};

/* `debug` may be NULL. */
void elf_symbols_init(struct elf_symbols *symbols, const struct binary *binary,
                      const struct binary *debug);
void elf_symbols_deinit(struct elf_symbols *symbols);
size_t elf_symbols_memory(const struct elf_symbols *symbols);

/* These return NULL, or a name without its version that is valid until the next call. */
const char *elf_symbols_covering(struct elf_symbols *symbols, uint64_t address);
/* Where a linker has folded several functions into one, prefers the one that DWARF calls `name`. */
const char *elf_symbols_covering_as(struct elf_symbols *symbols, uint64_t address,
                                    const char *name);
/* The last symbol from `start` up to the address, if it has no size. Sets `label` to where it is.
 */
const char *elf_symbols_sizeless(struct elf_symbols *symbols, uint64_t start, uint64_t address,
                                 uint64_t *label);
