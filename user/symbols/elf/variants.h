/*
 * Names for the variants that a function such as memcpy has for each processor. Stripping leaves
 * only the function's own symbol, which is on the resolver that picks one.
 */
#pragma once

#include "symbols/elf/elf_symbols.h"

/* Adds texts to free, by address. Not every address is that of a function. */
void elf_name_variants(struct elf_symbols *symbols, const struct binary *binary,
                       struct table *names);
