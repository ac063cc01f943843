/*
 * Everything that describes the code of one binary, asked in order of trust: a runtime's own
 * tables, DWARF, PLT stubs, symbol tables, and last the unwind data, which at least tells where a
 * function starts. A source is opened when it is first needed.
 */
#pragma once

#include "symbols/debug/debug_files.h"
#include "symbols/frame.h"
#include "symbols/naming_options.h"

struct file_symbols;

/* Holds a reference to the binary, and borrows the finder. Without one, no other file is read. */
struct file_symbols *file_symbols_open(struct binary *binary, enum naming_level level,
                                       struct debug_finder *finder);
void file_symbols_destroy(struct file_symbols *symbols);

/* Until further notice, look-ups go as if the file had no DWARF. */
void file_symbols_skip_dwarf(struct file_symbols *symbols, bool skips);
bool file_symbols_are_holding_back(const struct file_symbols *symbols);

bool file_symbols_have_lines(const struct file_symbols *symbols);
/* False once one of the files has been written to: then no answer since the last check counts. */
bool file_symbols_are_intact(const struct file_symbols *symbols);

/* How much CPU time a batch of addresses deserves. */
int64_t file_symbols_time_limit(const struct file_symbols *symbols);
/* Reorders a batch so that looking it up reads each part of the files once. */
void file_symbols_begin_batch(struct file_symbols *symbols, u64_vector *addresses);

/*
 * Replaces `frames` with at least one. A frame whose name is empty is to be called by its
 * demangled system name. Returns false if the function is only known as "file+0x1a2b0".
 */
bool file_symbols_lookup(struct file_symbols *symbols, uint64_t address, symbol_frames *frames);

/* The bounds of the function, or of the cold part of one, that the address is in. */
bool file_symbols_function_at(struct file_symbols *symbols, uint64_t address, uint64_t *start,
                              uint64_t *end);

/* A name for an address in its data, for the caller to free. NULL if it has none there. */
char *file_symbols_variable(struct file_symbols *symbols, uint64_t address);

/* Gives back mapped pages, and if `is_thorough` whatever else can be made again. */
void file_symbols_trim(struct file_symbols *symbols, bool is_thorough);
size_t file_symbols_memory(const struct file_symbols *symbols);
