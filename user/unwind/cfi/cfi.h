/*
 * DWARF call frame information: for each address, how to find the caller's registers.
 *
 * It comes from .eh_frame, found through its header or by name, and from .debug_frame for what that
 * leaves out. Nothing is converted up front: a function's program runs when its rows are asked for.
 * Addresses are ELF addresses. One thread at a time may use a `struct cfi`.
 */
#pragma once

#include "binary/binary.h"
#include "machine.h"

/* One column more than the registers, for x86-64's return address. Vector registers are ignored. */
enum {
    CFI_COLUMNS = REGISTER_COUNT + 1
};

enum cfi_rule_kind {
    CFI_SAME_VALUE,
    CFI_UNDEFINED,
    CFI_AT_OFFSET, /* from the CFA */
    CFI_IS_OFFSET,
    CFI_IN_REGISTER,
    CFI_AT_EXPRESSION,
    CFI_IS_EXPRESSION,
};

struct cfi_rule {
    enum cfi_rule_kind kind;
    uint32_t expression_size;
    union {
        int64_t offset;
        uint64_t source_register;
        const uint8_t *expression;
    };
};

struct cfi_row {
    uint64_t start;
    uint64_t end;
    uint64_t cfa_register;
    int64_t cfa_offset;
    struct span cfa_expression; /* when set, it gives the CFA instead */
    uint32_t return_column;
    bool is_signal_frame;
    struct cfi_rule columns[CFI_COLUMNS];
};

struct cfi;

typedef void cfi_row_visitor(const struct cfi_row *row, void *context);

/* Borrows the binary. One that has no unwind data gives a `cfi` that covers nothing. */
int cfi_open(struct binary *binary, struct cfi **cfi);
void cfi_destroy(struct cfi *cfi);
/* Its .debug_frame is used if the binary has none. */
void cfi_add_debug_file(struct cfi *cfi, struct binary *debug);

bool cfi_function_at(struct cfi *cfi, uint64_t address, uint64_t *start, uint64_t *end);
/* Where functions overlap, only a part of one is visible. */
struct cfi_extent {
    uint64_t start;
    uint64_t end;
    uint64_t visible_start;
    uint64_t visible_end;
};

/* The first function that has an address in the range. */
bool cfi_next_function(struct cfi *cfi, uint64_t start, uint64_t end, struct cfi_extent *extent);
/* The row from its own start, up to and with the address. */
bool cfi_row_at(struct cfi *cfi, uint64_t address, struct cfi_row *row);
/* Visits the rows of a range in order, cut to it. */
void cfi_visit_rows(struct cfi *cfi, uint64_t start, uint64_t end, cfi_row_visitor *visit,
                    void *context);

/*
 * Takes from the file's allowance of work, in units of a byte of CFI. While a crafted file has used
 * its allowance up it gives no rows, so it cannot starve the other processes' samples.
 */
bool cfi_spend(struct cfi *cfi, size_t work);

static inline struct span cfi_rule_expression(const struct cfi_rule *rule)
{
    return (struct span){rule->expression, rule->expression_size};
}
