/* Functions, files, lines and inlined frames from DWARF 2 to 5, also split or shared by dwz. */
#pragma once

#include "symbols/debug/debug_files.h"
#include "symbols/frame.h"

struct dwarf_symbols;

/* `debug` holds the DWARF of `binary`, and may be the same. Borrows the finder and `binary`. */
int dwarf_symbols_open(struct debug_finder *finder, struct binary *binary, struct binary *debug,
                       struct dwarf_symbols **symbols);
void dwarf_symbols_destroy(struct dwarf_symbols *symbols);

/* CPU time for one batch, by the size of the file. After it, the DWARF is given up. */
int64_t dwarf_symbols_time_limit(const struct dwarf_symbols *symbols);

/* Puts the addresses in the order of their units, so that each unit is inflated and read once. */
void dwarf_symbols_begin_batch(struct dwarf_symbols *symbols, uint64_t *addresses, size_t count);

/* Appends frames, or none. A function with a mangled name gets that as its system name only. */
void dwarf_symbols_lookup(struct dwarf_symbols *symbols, uint64_t address, symbol_frames *frames);

/* Of the files other than `debug`. */
bool dwarf_symbols_are_intact(const struct dwarf_symbols *symbols);

void dwarf_symbols_trim(struct dwarf_symbols *symbols);
size_t dwarf_symbols_memory(const struct dwarf_symbols *symbols);
