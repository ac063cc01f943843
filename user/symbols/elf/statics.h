/* Tells static functions of one name apart, where there is no debug data. */
#pragma once

#include "symbols/elf/elf_symbols.h"

/* The source file of a static function if another has the same name, and otherwise "". */
const char *elf_symbols_source(struct elf_symbols *symbols, uint64_t address);
