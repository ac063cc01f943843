/*
 * Names, lines and inlined frames of Go code, from the pclntab alone and as Go's own profiler gives
 * them. Ask this source before the symbol table or DWARF, whose names for Go differ slightly.
 */
#pragma once

#include "binary/binary.h"
#include "symbols/frame.h"

struct go_symbols;

/* -ENOENT, quickly, if the binary has no Go. Warns of whatever it finds but cannot use. */
int go_symbols_open(struct binary *binary, struct go_symbols **symbols);
void go_symbols_destroy(struct go_symbols *symbols);

/* Appends to `frames`. False, with nothing appended, for an address that is not Go code. */
bool go_symbols_lookup(struct go_symbols *symbols, uint64_t elf_address, symbol_frames *frames);

/* Whether the address is in a function that has lines. Quick, as it does not read them. */
bool go_symbols_cover(struct go_symbols *symbols, uint64_t elf_address);

/* The bounds include the padding up to the next function. */
bool go_symbols_function_at(struct go_symbols *symbols, uint64_t elf_address, uint64_t *start,
                            uint64_t *end);

bool go_symbols_find(struct go_symbols *symbols, const char *name, uint64_t *start, uint64_t *end);
