#include "unwind/cfi/rules.h"

#include <dwarf.h>
#include <sys/param.h>

#include "unwind/code/arch.h"

enum {
    PLT_ENTRY_SIZE = 16
};

static bool fits(int64_t offset)
{
    return offset == (int32_t)offset;
}

/* Reads DW_OP_bregN OFFSET. */
static bool read_register_offset(struct cursor *cursor, uint64_t *number, int64_t *offset)
{
    *number = cursor_u8(cursor) - (uint64_t)DW_OP_breg0;
    *offset = cursor_sleb(cursor);
    return !cursor->failed && *number < REGISTER_COUNT && fits(*offset);
}

static bool take_operation(struct cursor *cursor, uint8_t operation)
{
    struct cursor ahead = *cursor;
    if (cursor_u8(&ahead) != operation)
        return false;
    *cursor = ahead;
    return true;
}

static uint64_t read_addend(struct cursor *cursor)
{
    return take_operation(cursor, DW_OP_plus_uconst) ? cursor_uleb(cursor) : 0;
}

static bool convert_cfa(const struct cfi_row *row, struct rule *rule)
{
    uint64_t number = row->cfa_register;
    int64_t offset = row->cfa_offset;
    if (row->cfa_expression.data) {
        /* A function that realigns its stack keeps the old stack pointer in its frame. */
        struct cursor cursor = cursor_at(row->cfa_expression, 0);
        if (!read_register_offset(&cursor, &number, &offset) || cursor_u8(&cursor) != DW_OP_deref)
            return false;
        uint64_t addend = read_addend(&cursor);
        /* OCaml finds a fiber's parent, and then that one's stack pointer. */
        if (!addend && take_operation(&cursor, DW_OP_deref)) {
            rule->cfa_addend = CFA_IS_LOADED_TWICE;
            addend = read_addend(&cursor);
        }
        if (cursor.failed || cursor_remaining(&cursor) || addend > UINT8_MAX || addend % 2)
            return false;
        rule->flags |= RULE_CFA_IS_LOADED;
        rule->cfa_addend |= addend;
    }
    rule->cfa_register = number;
    rule->cfa_offset = offset;
    return number < REGISTER_COUNT && fits(offset);
}

static void convert_frame_pointer(const struct cfi_rule *saved, struct rule *rule)
{
    if (saved->kind == CFI_SAME_VALUE)
        return;
    if (saved->kind == CFI_AT_OFFSET && fits(saved->offset)) {
        rule->flags |= RULE_FP_AT_CFA;
        rule->fp_offset = saved->offset;
        return;
    }
    uint64_t number;
    int64_t offset;
    struct cursor cursor = cursor_at(cfi_rule_expression(saved), 0);
    if (saved->kind == CFI_AT_EXPRESSION && read_register_offset(&cursor, &number, &offset) &&
        number == REGISTER_FP && !cursor_remaining(&cursor)) {
        rule->flags |= RULE_FP_AT_FP;
        rule->fp_offset = offset;
    } else {
        rule->flags |= RULE_FP_IS_LOST;
    }
}

/* OCaml's frame rests on it while C code runs on another stack. */
static int convert_base(const struct cfi_rule *saved)
{
    if (saved->kind == CFI_AT_OFFSET && saved->offset < 0 && saved->offset >= -8 * INT8_MAX &&
        saved->offset % 8 == 0)
        return -saved->offset / 8;
    return saved->kind == CFI_SAME_VALUE ? BASE_IS_UNCHANGED : BASE_IS_LOST;
}

/* As OpenSSL's innermost AES-GCM routine does, whose caller keeps its CFA in rax. */
static bool keeps_registers(const struct cfi_row *row)
{
    unsigned saved = 0;
#pragma GCC unroll 32
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        saved += row->columns[number].kind != CFI_SAME_VALUE;
    return saved == (row->return_column < REGISTER_COUNT &&
                     row->columns[row->return_column].kind != CFI_SAME_VALUE);
}

/* A runtime may keep the registers of code that it interrupted in a layout of its own. */
static bool has_kernel_context(const struct cfi_row *row)
{
    const struct cfi_rule *caller = &row->columns[row->return_column];
    if (caller->kind != CFI_AT_EXPRESSION)
        return caller->kind == CFI_AT_OFFSET || caller->kind == CFI_SAME_VALUE;
    uint64_t number;
    int64_t offset;
    struct cursor cursor = cursor_at(cfi_rule_expression(caller), 0);
    return read_register_offset(&cursor, &number, &offset) && number == REGISTER_SP &&
           offset == SIGNAL_CONTEXT_OFFSET + SIGNAL_CONTEXT_PC;
}

struct rule rule_of_row(const struct cfi_row *row)
{
    const struct cfi_rule *caller = &row->columns[row->return_column];
    if (caller->kind == CFI_UNDEFINED)
        return (struct rule){.kind = RULE_ROOT};
    if (row->is_signal_frame)
        return (struct rule){.kind = has_kernel_context(row) ? RULE_SIGNAL : RULE_GENERAL};

    struct rule rule = {.kind = RULE_OFFSETS};
    if (caller->kind == CFI_AT_OFFSET && is_return_offset(caller->offset))
        rule.return_offset = caller->offset;
    else if (caller->kind == CFI_SAME_VALUE && !CALL_PUSHES && row->return_column == RETURN_COLUMN)
        rule.flags = RULE_RETURN_IN_LINK;
    else
        return (struct rule){.kind = RULE_GENERAL};
    if (row->columns[REGISTER_SP].kind != CFI_SAME_VALUE || !convert_cfa(row, &rule))
        return (struct rule){.kind = RULE_GENERAL};
    convert_frame_pointer(&row->columns[REGISTER_FP], &rule);
    rule.base_slot = convert_base(&row->columns[REGISTER_BASE]);
    if (keeps_registers(row))
        rule.flags |= RULE_KEEPS_REGISTERS;
    return rule;
}

/* For the linker's expression `rsp + 8 + ((rip & 15) >= N) * 8`, gives N; otherwise 0. */
static unsigned plt_push_end(struct span expression)
{
    static const uint8_t before[] = {DW_OP_breg7, 8, DW_OP_breg16, 0, DW_OP_lit15, DW_OP_and};
    static const uint8_t after[] = {DW_OP_ge, DW_OP_lit3, DW_OP_shl, DW_OP_plus};
    if (expression.size != sizeof(before) + 1 + sizeof(after) ||
        memcmp(expression.data, before, sizeof(before)) != 0 ||
        memcmp(expression.data + sizeof(before) + 1, after, sizeof(after)) != 0)
        return 0;
    unsigned boundary = expression.data[sizeof(before)] - DW_OP_lit0;
    return boundary < PLT_ENTRY_SIZE ? boundary : 0;
}

void rules_from_row(const struct cfi_row *row, rule_visitor *visit, void *context)
{
    unsigned boundary = plt_push_end(row->cfa_expression);
    if (!boundary) {
        struct rule rule = rule_of_row(row);
        visit(row->start, row->end, &rule, context);
        return;
    }
    struct cfi_row part = *row;
    part.cfa_expression = (struct span){0};
    part.cfa_register = REGISTER_SP;
    for (uint64_t start = row->start; start < row->end;) {
        unsigned within = start % PLT_ENTRY_SIZE;
        uint64_t length =
            MIN((within < boundary ? boundary : PLT_ENTRY_SIZE) - within, row->end - start);
        part.cfa_offset = within < boundary ? 8 : 16;
        struct rule rule = rule_of_row(&part);
        visit(start, start + length, &rule, context);
        start += length;
    }
}
