/*
 * The static data of a Go binary, as the program sees it once loaded at its ELF addresses.
 *
 * Go's tables are linked by pointers. Most linkers store their values in the file, but for
 * position-independent code some leave zeroes and give the values only in relocations.
 */
#pragma once

#include "binary/binary.h"

struct go_relocation {
    uint64_t address;
    uint64_t value;
};

struct go_data {
    struct binary *binary;
    bool has_read_relocations;
    VECTOR(struct go_relocation) relocations; /* by address; read at the first null pointer */
};

void go_data_init(struct go_data *data, struct binary *binary);
void go_data_deinit(struct go_data *data);

/* These return 0 for an address that is not in the file. */
uint64_t go_data_number(const struct go_data *data, uint64_t address, size_t size);
uint64_t go_data_pointer(struct go_data *data, uint64_t address);

/*
 * For a pointer whose bytes the caller has already read. A relocation overrides them: lld stores 0
 * there, and GNU ld for arm64 adds the addend twice.
 */
uint64_t go_data_relocate(struct go_data *data, uint64_t address, uint64_t stored);
