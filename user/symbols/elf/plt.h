/*
 * Names for the stubs through which calls reach other libraries, such as "memcpy@plt".
 *
 * Linkers lay stubs out in many ways, but each jumps through a slot that a relocation fills. So a
 * stub is decoded, not counted.
 */
#pragma once

#include "base/table.h"
#include "symbols/elf/elf_symbols.h"

struct plt_relocations {
    const struct binary_section *section;
    size_t unread; /* entries are read from the end, where those with symbols are */
};

/* All zeroes is ready for use, with one binary. */
struct plt {
    bool is_prepared;
    struct plt_relocations relocations[3];
    struct table slots; /* address to relocation */
    char *name;
};

void plt_deinit(struct plt *plt);

bool plt_covers(const struct binary *binary, uint64_t address);

/* NULL, or valid until the next call. `symbols` names the functions that an ifunc picks from. */
const char *plt_name(struct plt *plt, const struct binary *binary, struct elf_symbols *symbols,
                     uint64_t address);

/* If the code at the address is an unconditional jump, where it goes. Otherwise 0. */
uint64_t jump_target(const struct binary *binary, uint64_t address);
