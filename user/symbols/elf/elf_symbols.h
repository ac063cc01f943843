/* The function symbols of a program, gathered from its own tables and from its debug files. */
#pragma once

#include "base/range_index.h"
#include "base/table.h"
#include "binary/binary.h"

enum {
    ELF_SYMBOLS_MAX_NAME = 16384,
    ELF_SYMBOLS_MAX_TABLE = 1 << 24, /* entries */
};

struct elf_symbol_table {
    const struct binary *binary;
    struct span entries;
    struct span names;
    struct span versions;
};

struct elf_symbol {
    const char *name; /* never NULL; it may carry a version, as in "name@@VERSION" */
    uint64_t address;
    uint64_t size;
    uint16_t section;
    uint8_t type;
    uint8_t binding;
};

/* All zeroes is an empty one. It borrows the binaries that are added. */
struct elf_symbols {
    VECTOR(struct elf_symbol_table) tables;
    struct range_index sized;
    struct range_index sizeless;
    VECTOR(struct { uint64_t entry; }) sources; /* each comes before its static functions */
    VECTOR(struct elf_symbol) resolvers;        /* each picks a variant as the file is loaded */
    bool has_compared_statics;
    struct table shared_names; /* their hashes */
    byte_vector name;
};

/* An empty table if the section is not one. */
struct elf_symbol_table elf_symbol_table_at(const struct binary *binary, uint32_t section);
struct elf_symbol elf_symbol_table_get(const struct elf_symbol_table *table, uint64_t index);
/* By a scan of .symtab, for a symbol of any type. */
bool elf_symbol_address(const struct binary *binary, const char *name, uint64_t *address);
/* The same for .dynsym, which a stripped file still has. */
bool elf_export_address(const struct binary *binary, const char *name, uint64_t *address);
/* These give all but its name. */
bool elf_find_symbol(const struct binary *binary, const char *name, struct elf_symbol *symbol);
bool elf_find_export(const struct binary *binary, const char *name, struct elf_symbol *symbol);

/* By a scan of both. */
bool elf_variable_at(const struct binary *binary, uint64_t address, struct elf_symbol *variable);

void elf_symbols_add(struct elf_symbols *symbols, const struct binary *binary);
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
