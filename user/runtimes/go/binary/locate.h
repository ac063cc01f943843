/*
 * Whether a binary holds Go, and where its tables are. None of this needs a symbol table, and
 * section headers only make it faster.
 */
#pragma once

#include "runtimes/go/binary/data.h"

/* The table's formats, by the first release that wrote each. */
enum go_format {
    GO_FORMAT_UNKNOWN,
    GO_FORMAT_1_2,
    GO_FORMAT_1_16,
    GO_FORMAT_1_18,
    GO_FORMAT_1_20,
};

/* The newest release whose runtime this code was compared with. */
enum {
    GO_NEWEST_KNOWN_RELEASE = 27
};

/* Reads little more than headers, so it is cheap enough to ask of every file. */
bool go_is_present(const struct binary *binary);

/* The format of the pclntab that starts at `address`. */
enum go_format go_format_at(const struct go_data *data, uint64_t address);

/* The address of the pclntab, or 0. */
uint64_t go_find_table(struct go_data *data);

/* The address of the runtime's moduledata for that pclntab, or 0. */
uint64_t go_find_module(struct go_data *data, uint64_t table);

/* The N of go1.N, or 0 if the binary does not say, as none does before Go 1.13. */
unsigned go_find_release(struct go_data *data);
