/* The interpreter of DW_CFA_* programs: one pass, however many rows are wanted. */
#include <dwarf.h>
#include <sys/param.h>

#include "unwind/cfi/cfi_entry.h"

enum {
    MAX_REMEMBERED = 8
};

struct interpreter {
    const struct cfi_function *function;
    struct cursor code;
    uint64_t location;
    struct cfi_row row;
    size_t remembered_count;
    struct cfi_row remembered[MAX_REMEMBERED];
};

static int64_t read_factored(struct interpreter *interpreter, bool is_signed)
{
    return cursor_leb(&interpreter->code, is_signed) * interpreter->function->common.data_alignment;
}

static struct span read_block(struct cursor *code)
{
    return cursor_bytes(code, cursor_uleb(code));
}

static struct cfi_rule read_rule(struct interpreter *interpreter, uint8_t operation,
                                 uint64_t column)
{
    struct cursor *code = &interpreter->code;
    switch (operation) {
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        return (struct cfi_rule){
            CFI_AT_OFFSET,
            .offset = read_factored(interpreter, operation == DW_CFA_offset_extended_sf)};
    case DW_CFA_GNU_negative_offset_extended:
        return (struct cfi_rule){CFI_AT_OFFSET,
                                 .offset = -(uint64_t)read_factored(interpreter, false)};
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        return (struct cfi_rule){
            CFI_IS_OFFSET, .offset = read_factored(interpreter, operation == DW_CFA_val_offset_sf)};
    case DW_CFA_register:
        return (struct cfi_rule){CFI_IN_REGISTER, .source_register = cursor_uleb(code)};
    case DW_CFA_expression:
    case DW_CFA_val_expression: {
        struct span block = read_block(code);
        return (struct cfi_rule){operation == DW_CFA_expression ? CFI_AT_EXPRESSION
                                                                : CFI_IS_EXPRESSION,
                                 block.size, .expression = block.data};
    }
    case DW_CFA_restore_extended:
        return interpreter->function->common.initial.columns[MIN(column, CFI_COLUMNS - 1)];
    case DW_CFA_undefined:
        return (struct cfi_rule){.kind = CFI_UNDEFINED};
    case DW_CFA_same_value:
        return (struct cfi_rule){.kind = CFI_SAME_VALUE};
    default:
        cursor_fail(code);
        return (struct cfi_rule){.kind = CFI_UNDEFINED};
    }
}

static void set_column(struct interpreter *interpreter, uint8_t operation, uint64_t column)
{
    struct cfi_rule rule = read_rule(interpreter, operation, column);
    if (column < CFI_COLUMNS)
        interpreter->row.columns[column] = rule;
}

static void change_row(struct interpreter *interpreter, uint8_t operation)
{
    struct cursor *code = &interpreter->code;
    struct cfi_row *row = &interpreter->row;
    switch (operation) {
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_sf:
    case DW_CFA_def_cfa_register:
        row->cfa_expression = (struct span){0};
        row->cfa_register = cursor_uleb(code);
        if (operation != DW_CFA_def_cfa_register)
            row->cfa_offset = operation == DW_CFA_def_cfa ? (int64_t)cursor_uleb(code)
                                                          : read_factored(interpreter, true);
        break;
    case DW_CFA_def_cfa_offset:
        row->cfa_offset = cursor_uleb(code);
        break;
    case DW_CFA_def_cfa_offset_sf:
        row->cfa_offset = read_factored(interpreter, true);
        break;
    case DW_CFA_def_cfa_expression:
        row->cfa_expression = read_block(code);
        break;
    case DW_CFA_remember_state:
        if (interpreter->remembered_count == MAX_REMEMBERED)
            cursor_fail(code);
        else
            interpreter->remembered[interpreter->remembered_count++] = *row;
        break;
    case DW_CFA_restore_state:
        if (interpreter->remembered_count == 0)
            cursor_fail(code);
        else
            *row = interpreter->remembered[--interpreter->remembered_count];
        break;
    case DW_CFA_GNU_args_size:
        cursor_uleb(code);
        break;
    case DW_CFA_AARCH64_negate_ra_state: /* signature bits are always masked off */
    case DW_CFA_nop:
        break;
    default:
        set_column(interpreter, operation, cursor_uleb(code));
    }
}

/* Runs up to the next change of location, and returns it; at the program's end, the function's. */
static uint64_t run_one_row(struct interpreter *interpreter)
{
    const struct cfi_function *function = interpreter->function;
    struct cursor *code = &interpreter->code;
    while (cursor_remaining(code)) {
        uint8_t operation = cursor_u8(code);
        uint8_t operand = operation & 0x3f;
        if (operation >= DW_CFA_restore) {
            set_column(interpreter, DW_CFA_restore_extended, operand);
        } else if (operation >= DW_CFA_offset) {
            set_column(interpreter, DW_CFA_offset_extended, operand);
        } else if (operation >= DW_CFA_advance_loc) {
            return interpreter->location + operand * function->common.code_alignment;
        } else if (operation >= DW_CFA_advance_loc1 && operation <= DW_CFA_advance_loc4) {
            uint64_t delta = cursor_unsigned(code, 1 << (operation - DW_CFA_advance_loc1));
            return interpreter->location + delta * function->common.code_alignment;
        } else if (operation == DW_CFA_set_loc) {
            const struct cfi_section *section = function->section;
            return cfi_read_encoded(code, function->common.address_encoding,
                                    section->address + (code->bytes.data - section->bytes.data),
                                    section->address_size);
        } else {
            change_row(interpreter, operation);
        }
    }
    return function->end;
}

static void begin(struct interpreter *interpreter, const struct cfi_function *function,
                  struct span program)
{
    interpreter->function = function;
    interpreter->code = cursor_at(program, 0);
    interpreter->location = function->start;
    interpreter->row = function->common.initial;
    interpreter->remembered_count = 0;
}

static bool find_initial_row(struct cfi_function *function, struct interpreter *interpreter)
{
    struct cfi_common *common = &function->common;
    if (common->has_initial || common->return_column >= CFI_COLUMNS)
        return common->has_initial;
    common->initial = (struct cfi_row){
        .cfa_register = CFI_COLUMNS,
        .return_column = common->return_column,
        .is_signal_frame = common->is_signal_frame,
    };
    begin(interpreter, function, common->program);
    run_one_row(interpreter);
    common->initial = interpreter->row;
    common->has_initial = !interpreter->code.failed;
    return common->has_initial;
}

void cfi_run_program(struct cfi_function *function, uint64_t start, uint64_t end,
                     cfi_row_visitor *visit, void *context)
{
    struct interpreter interpreter; /* not zeroed whole: most of it is the remembered rows */
    if (!find_initial_row(function, &interpreter))
        return;
    begin(&interpreter, function, function->program);
    end = MIN(end, function->end);
    while (interpreter.location < end) {
        uint64_t next = run_one_row(&interpreter);
        if (interpreter.code.failed || next < interpreter.location)
            return;
        interpreter.row.start = MAX(interpreter.location, start);
        interpreter.row.end = MIN(next, end);
        if (interpreter.row.start < interpreter.row.end)
            visit(&interpreter.row, context);
        interpreter.location = next;
    }
}
