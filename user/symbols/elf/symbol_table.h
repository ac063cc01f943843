/* One table of an ELF file's symbols, read in place: by index, and by name. */
#pragma once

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

/* An empty table if the section is not one. */
struct elf_symbol_table elf_symbol_table_at(const struct binary *binary, uint32_t section);
/* For a file whose section headers were removed: the loader's own way to the symbols. */
struct elf_symbol_table elf_symbol_table_of_loader(const struct binary *binary);
size_t elf_symbol_count(const struct elf_symbol_table *table);
struct elf_symbol elf_symbol_table_get(const struct elf_symbol_table *table, uint64_t index);
/* Leaves the name unread, because touching every name would page in the whole string table. */
struct elf_symbol elf_symbol_table_peek(const struct elf_symbol_table *table, uint64_t index,
                                        uint32_t *name_offset);

/* By a scan of .symtab, for a symbol of any type. */
bool elf_symbol_address(const struct binary *binary, const char *name, uint64_t *address);
/* The same for .dynsym, which a stripped file still has. */
bool elf_export_address(const struct binary *binary, const char *name, uint64_t *address);
/* These give all but its name. */
bool elf_find_symbol(const struct binary *binary, const char *name, struct elf_symbol *symbol);
bool elf_find_export(const struct binary *binary, const char *name, struct elf_symbol *symbol);

/* By a scan of both. */
bool elf_variable_at(const struct binary *binary, uint64_t address, struct elf_symbol *variable);
