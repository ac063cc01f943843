/* The entries of .eh_frame and .debug_frame, and the programs in them. */
#pragma once

#include "unwind/cfi/cfi.h"

struct cfi_section {
    struct span bytes;
    uint64_t address;
    uint8_t address_size;
    bool is_debug_frame;
};

/* What the functions that share a CIE have in common. */
struct cfi_common {
    uint64_t offset;
    uint64_t code_alignment;
    int64_t data_alignment;
    uint64_t return_column;
    uint8_t address_encoding;
    bool has_augmentation_data;
    bool is_signal_frame;
    struct span program;
    /* What `program` comes to, once a function's rows have been asked for. */
    bool has_initial;
    struct cfi_row initial;
};

/* An FDE. */
struct cfi_function {
    const struct cfi_section *section;
    struct cfi_common common;
    uint64_t start;
    uint64_t end;
    struct span program;
};

/* Reads a DW_EH_PE_* value. `address` is that of the cursor's first byte. */
uint64_t cfi_read_encoded(struct cursor *cursor, uint8_t encoding, uint64_t address,
                          uint8_t address_size);

/* The offset after the entry at `offset`, or 0 when there is no entry there. */
uint64_t cfi_next_entry(const struct cfi_section *section, uint64_t offset);

/*
 * Fails for a CIE or a damaged entry. `function` is all zeroes or the last result, whose CIE is
 * then not read again.
 */
bool cfi_read_function(const struct cfi_section *section, uint64_t offset,
                       struct cfi_function *function);

/* Visits the function's rows between two addresses. Damage ends them early. */
void cfi_run_program(struct cfi_function *function, uint64_t start, uint64_t end,
                     cfi_row_visitor *visit, void *context);
