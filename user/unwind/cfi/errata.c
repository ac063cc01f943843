#include "unwind/cfi/errata.h"

#include "unwind/code/arch.h"

#ifdef MACHINE_ARM64

enum {
    PUSHED_BY_PLT = 16
};

/* Before the resolver's first rule: one instruction, and then stp x8, x9, [sp, -208]! */
static bool is_resolver_entry(const struct binary *binary, const struct cfi_row *row)
{
    if (row->end - row->start > 4 || row->cfa_offset != 0)
        return false;
    struct cursor cursor = cursor_at(binary_bytes_at(binary, (row->start & ~3ULL) + 4), 0);
    return cursor_u32(&cursor) == 0xa9b327e8;
}

/*
 * glibc's lazy-binding resolver does not count the pair of registers that the PLT pushed. It shows
 * as a return address above the CFA, and would make the caller appear twice.
 */
static void count_plt_push(const struct binary *binary, struct cfi_row *row)
{
    const struct cfi_rule *link = &row->columns[REGISTER_LINK];
    bool is_above = link->kind == CFI_AT_OFFSET && link->offset == PUSHED_BY_PLT / 2;
    if (!(is_above || is_resolver_entry(binary, row)) || row->is_signal_frame ||
        row->cfa_expression.data || row->cfa_offset > INT32_MAX)
        return;
    row->cfa_offset += PUSHED_BY_PLT;
    for (struct cfi_rule *rule = row->columns; rule < row->columns + CFI_COLUMNS; rule++)
        if (rule->kind == CFI_AT_OFFSET && rule->offset > INT32_MIN)
            rule->offset -= PUSHED_BY_PLT;
}

/* glibc's _start has no caller only from its second instruction on, but exec stops at the first. */
static void end_at_entry(const struct binary *binary, struct cfi_row *row)
{
    const uint64_t clears_frame_and_link = 0xd280001ed280001dULL;
    if (row->start - binary->entry >= 4 || row->end - binary->entry > 4)
        return;
    struct cursor cursor = cursor_at(binary_bytes_at(binary, binary->entry + 4), 0);
    if (cursor_u64(&cursor) == clears_frame_and_link)
        row->columns[REGISTER_LINK].kind = CFI_UNDEFINED;
}

#endif

/* A trampoline's rules start one instruction early, since the return address is looked up so. */
static bool returns_from_signal(const struct binary *binary, const struct cfi_row *row)
{
    for (uint64_t address = row->start - 8; address != row->start + 5; address++)
        if (arch_is_signal_return(code_view_of(binary), address))
            return true;
    return false;
}

/*
 * Code that changes stacks, as OCaml's runtime does, is marked as a signal frame so that debuggers
 * accept a caller on another stack. It was called like any other, and has no context above it.
 */
static void unmark_stack_switch(const struct binary *binary, struct cfi_row *row)
{
    enum cfi_rule_kind caller = row->columns[row->return_column].kind;
    if (row->is_signal_frame && (caller == CFI_AT_OFFSET || caller == CFI_SAME_VALUE) &&
        !returns_from_signal(binary, row))
        row->is_signal_frame = false;
}

bool errata_may_apply(const struct cfi_row *row)
{
    return row->is_signal_frame || !CALL_PUSHES;
}

void errata_correct(const struct binary *binary, struct cfi_row *row)
{
    unmark_stack_switch(binary, row);
#ifdef MACHINE_ARM64
    count_plt_push(binary, row);
    end_at_entry(binary, row);
#endif
}
