#include "unwind/cfi/errata.h"

#include <dwarf.h>
#include <sys/param.h>

#include "unwind/code/arch.h"

enum {
    LONGEST_EPILOGUE = 64 /* instructions */
};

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

static bool points_at_callers_frame_pointer(const struct cfi_row *row)
{
    static const uint8_t itself[] = {DW_OP_breg0 + REGISTER_FP, 0};
    const struct cfi_rule *saved = &row->columns[REGISTER_FP];
    return saved->kind == CFI_AT_EXPRESSION && saved->expression_size == sizeof(itself) &&
           memcmp(saved->expression, itself, sizeof(itself)) == 0;
}

/* Where in the row the frame pointer has been popped, or else its end. */
static uint64_t find_popped_frame_pointer(const struct binary *binary, const struct cfi_row *row)
{
    const struct symbolic untouched = {.base = BASE_FP};
    struct emulation state = {row->start, .fp = untouched};
    if (row->cfa_register == REGISTER_SP)
        return row->start;
    for (int i = 0; i < LONGEST_EPILOGUE && state.address < row->end; i++) {
        uint64_t target;
        if (arch_emulate(&state, binary_bytes_at(binary, state.address), &target) != EFFECT_NONE)
            break;
        if (!symbolic_equal(state.fp, untouched))
            return MIN(state.address, row->end);
    }
    return row->end;
}

/*
 * In a function that realigns its stack, GCC says that the frame pointer points at its caller's,
 * and goes on saying so once that has been popped. The walk would then skip a frame.
 */
static void end_realigned_frame(const struct binary *binary, struct cfi_row *row, uint64_t address)
{
    if (!points_at_callers_frame_pointer(row) || row->cfa_expression.data ||
        row->cfa_register == REGISTER_FP)
        return;
    uint64_t popped = find_popped_frame_pointer(binary, row);
    if (address < popped) {
        row->end = popped;
        return;
    }
    row->start = popped;
    for (struct cfi_rule *rule = row->columns; rule < row->columns + REGISTER_COUNT; rule++)
        if (rule->kind == CFI_AT_EXPRESSION)
            rule->kind = CFI_SAME_VALUE;
}

bool errata_may_apply(const struct cfi_row *row)
{
    return row->is_signal_frame || row->columns[REGISTER_FP].kind == CFI_AT_EXPRESSION ||
           !CALL_PUSHES;
}

void errata_correct(const struct binary *binary, struct cfi_row *row, uint64_t address)
{
    unmark_stack_switch(binary, row);
    end_realigned_frame(binary, row, address);
#ifdef MACHINE_ARM64
    count_plt_push(binary, row);
    end_at_entry(binary, row);
#endif
}
