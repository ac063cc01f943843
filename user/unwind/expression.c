#include "unwind/expression.h"

#include <dwarf.h>

#include "unwind/code/arch.h"

enum {
    MAX_DEPTH = 32,
    MAX_OPERATIONS = 256,
};

/* Any fault fails the cursor, which also ends the run. */
struct machine {
    struct cursor code;
    const struct walk_position *position;
    struct snapshot *snapshot;
    bool has_failed_read;
    size_t depth;
    uint64_t stack[MAX_DEPTH];
};

static void push(struct machine *machine, uint64_t value)
{
    if (machine->depth == MAX_DEPTH)
        cursor_fail(&machine->code);
    else
        machine->stack[machine->depth++] = value;
}

static uint64_t peek(struct machine *machine, size_t index)
{
    if (index < machine->depth)
        return machine->stack[machine->depth - 1 - index];
    cursor_fail(&machine->code);
    return 0;
}

static uint64_t pop(struct machine *machine)
{
    uint64_t value = peek(machine, 0);
    machine->depth -= machine->depth > 0;
    return value;
}

static void push_register(struct machine *machine, uint64_t number)
{
    const struct walk_position *position = machine->position;
    uint64_t value = position->address + !position->is_exact;
    if (number != PC_COLUMN && !position_get(position, number, &value))
        cursor_fail(&machine->code);
    push(machine, value + cursor_sleb(&machine->code));
}

static void push_constant(struct machine *machine, uint8_t operation)
{
    unsigned form = operation - DW_OP_const1u;
    unsigned unused_bits = 64 - (8 << form / 2);
    uint64_t value = cursor_unsigned(&machine->code, 1 << form / 2);
    push(machine, form % 2 ? (uint64_t)((int64_t)(value << unused_bits) >> unused_bits) : value);
}

static void dereference(struct machine *machine, uint8_t size)
{
    uint64_t value = 0;
    uint64_t address = pop(machine);
    if (!machine->code.failed && !snapshot_read(machine->snapshot, address, &value)) {
        machine->has_failed_read = true;
        cursor_fail(&machine->code);
    }
    push(machine, size < 8 ? value & ((1ULL << size * 8) - 1) : value);
}

static void branch(struct machine *machine, bool is_taken)
{
    int16_t distance = cursor_u16(&machine->code);
    if (is_taken && !machine->code.failed)
        machine->code = cursor_at(machine->code.bytes, machine->code.position + distance);
}

static uint64_t combine(struct machine *machine, uint8_t operation, uint64_t left, uint64_t right)
{
    switch (operation) {
    case DW_OP_and:
        return left & right;
    case DW_OP_or:
        return left | right;
    case DW_OP_xor:
        return left ^ right;
    case DW_OP_plus:
        return left + right;
    case DW_OP_minus:
        return left - right;
    case DW_OP_mul:
        return left * right;
    case DW_OP_shl:
        return right < 64 ? left << right : 0;
    case DW_OP_shr:
        return right < 64 ? left >> right : 0;
    case DW_OP_shra:
        return (int64_t)left >> (right < 64 ? right : 63);
    case DW_OP_eq:
        return left == right;
    case DW_OP_ne:
        return left != right;
    case DW_OP_lt:
        return (int64_t)left < (int64_t)right;
    case DW_OP_le:
        return (int64_t)left <= (int64_t)right;
    case DW_OP_gt:
        return (int64_t)left > (int64_t)right;
    case DW_OP_ge:
        return (int64_t)left >= (int64_t)right;
    default:
        break;
    }
    if (operation == DW_OP_mod && right)
        return left % right;
    if (operation == DW_OP_div && right)
        return right == UINT64_MAX ? -left : (uint64_t)((int64_t)left / (int64_t)right);
    cursor_fail(&machine->code);
    return 0;
}

/* Moves the top of the stack to below the `count` values under it. */
static void sink(struct machine *machine, size_t count)
{
    uint64_t top = peek(machine, 0);
    peek(machine, count);
    if (machine->code.failed)
        return;
    uint64_t *lowest = &machine->stack[machine->depth - 1 - count];
    memmove(lowest + 1, lowest, count * sizeof(*lowest));
    *lowest = top;
}

static void execute(struct machine *machine, uint8_t operation)
{
    struct cursor *code = &machine->code;
    uint64_t value;
    switch (operation) {
    case DW_OP_lit0 ... DW_OP_lit31:
        return push(machine, operation - DW_OP_lit0);
    case DW_OP_const1u ... DW_OP_const8s:
        return push_constant(machine, operation);
    case DW_OP_constu:
    case DW_OP_consts:
        return push(machine, cursor_leb(code, operation == DW_OP_consts));
    case DW_OP_breg0 ... DW_OP_breg31:
        return push_register(machine, operation - DW_OP_breg0);
    case DW_OP_bregx:
        return push_register(machine, cursor_uleb(code));
    case DW_OP_deref:
        return dereference(machine, 8);
    case DW_OP_deref_size:
        return dereference(machine, cursor_u8(code));
    case DW_OP_dup:
        return push(machine, peek(machine, 0));
    case DW_OP_over:
        return push(machine, peek(machine, 1));
    case DW_OP_pick:
        return push(machine, peek(machine, cursor_u8(code)));
    case DW_OP_drop:
        return (void)pop(machine);
    case DW_OP_swap:
        return sink(machine, 1);
    case DW_OP_rot:
        return sink(machine, 2);
    case DW_OP_neg:
        return push(machine, -pop(machine));
    case DW_OP_not:
        return push(machine, ~pop(machine));
    case DW_OP_abs:
        value = pop(machine);
        return push(machine, (int64_t)value < 0 ? -value : value);
    case DW_OP_plus_uconst:
        value = pop(machine);
        return push(machine, value + cursor_uleb(code));
    case DW_OP_skip:
        return branch(machine, true);
    case DW_OP_bra:
        return branch(machine, pop(machine));
    case DW_OP_nop:
        return;
    default:
        value = pop(machine);
        return push(machine, combine(machine, operation, pop(machine), value));
    }
}

enum stack_end expression_evaluate(struct span expression, const struct walk_position *position,
                                   struct snapshot *snapshot, const uint64_t *cfa, uint64_t *result)
{
    struct machine machine = {
        .code = cursor_at(expression, 0), .position = position, .snapshot = snapshot};
    if (cfa)
        push(&machine, *cfa);
    for (int count = 0; cursor_remaining(&machine.code); count++) {
        if (count == MAX_OPERATIONS)
            return STACK_BAD_RULE;
        execute(&machine, cursor_u8(&machine.code));
    }
    *result = pop(&machine);
    if (machine.has_failed_read)
        return STACK_PAGE_ABSENT;
    return machine.code.failed ? STACK_BAD_RULE : STACK_GOES_ON;
}
