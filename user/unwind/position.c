#include "unwind/position.h"

#include "unwind/code/arch.h"
#include "unwind/expression.h"

static void set_caller(struct walk_position *position, uint64_t address, bool is_exact)
{
    position->is_exact = is_exact;
    position->address = (address & CODE_ADDRESS_MASK) - !is_exact;
}

static enum stack_end load(struct snapshot *snapshot, uint64_t address, uint64_t *value)
{
    return snapshot_read(snapshot, address, value) ? STACK_GOES_ON : STACK_PAGE_ABSENT;
}

static enum stack_end recover(const struct walk_position *position, const struct cfi_row *row,
                              unsigned column, uint64_t cfa, struct snapshot *snapshot,
                              uint64_t *value)
{
    const struct cfi_rule *rule = &row->columns[column];
    enum stack_end end;
    switch (rule->kind) {
    case CFI_SAME_VALUE:
        return position_get(position, column, value) ? STACK_GOES_ON : STACK_BAD_RULE;
    case CFI_IN_REGISTER:
        return position_get(position, rule->source_register, value) ? STACK_GOES_ON
                                                                    : STACK_BAD_RULE;
    case CFI_AT_OFFSET:
        return load(snapshot, cfa + rule->offset, value);
    case CFI_IS_OFFSET:
        *value = cfa + rule->offset;
        return STACK_GOES_ON;
    case CFI_AT_EXPRESSION:
    case CFI_IS_EXPRESSION:
        end = expression_evaluate(cfi_rule_expression(rule), position, snapshot, &cfa, value);
        return end == STACK_GOES_ON && rule->kind == CFI_AT_EXPRESSION
                   ? load(snapshot, *value, value)
                   : end;
    default:
        return STACK_BAD_RULE;
    }
}

static enum stack_end find_cfa(const struct walk_position *position, const struct cfi_row *row,
                               struct snapshot *snapshot, uint64_t *cfa)
{
    if (row->cfa_expression.data)
        return expression_evaluate(row->cfa_expression, position, snapshot, NULL, cfa);
    if (!position_get(position, row->cfa_register, cfa))
        return STACK_BAD_RULE;
    *cfa += row->cfa_offset;
    return STACK_GOES_ON;
}

enum stack_end position_step_by_row(struct walk_position *position, const struct cfi_row *row,
                                    struct snapshot *snapshot)
{
    if (row->columns[row->return_column].kind == CFI_UNDEFINED)
        return STACK_WHOLE;
    uint64_t cfa;
    uint64_t return_address;
    enum stack_end end = find_cfa(position, row, snapshot, &cfa);
    if (end == STACK_GOES_ON)
        end = recover(position, row, row->return_column, cfa, snapshot, &return_address);
    if (end != STACK_GOES_ON)
        return end;

    struct walk_position caller = {.runtimes = position->runtimes};
    for (unsigned number = 0; number < REGISTER_COUNT; number++) {
        uint64_t value;
        if (number != row->return_column &&
            recover(position, row, number, cfa, snapshot, &value) == STACK_GOES_ON)
            position_set(&caller, number, value);
    }
    if (row->columns[REGISTER_SP].kind == CFI_SAME_VALUE)
        position_set(&caller, REGISTER_SP, cfa);
    set_caller(&caller, return_address, row->is_signal_frame);

    /* A rule that leads back to its own frame would repeat it up to the limit. */
    bool stands_still = caller.registers[REGISTER_SP] == position->registers[REGISTER_SP] &&
                        caller.address == position->address;
    if (stands_still || !(caller.known >> REGISTER_SP & 1))
        return STACK_BAD_RULE;
    *position = caller;
    return STACK_GOES_ON;
}

enum stack_end position_step_by_rule(struct walk_position *position, const struct rule *rule,
                                     struct snapshot *snapshot)
{
    uint64_t cfa;
    uint64_t return_address;
    if (!position_get(position, rule->cfa_register, &cfa))
        return STACK_BAD_RULE;
    cfa += rule->cfa_offset;
    if (rule->flags & RULE_CFA_IS_LOADED) {
        if (!snapshot_read(snapshot, cfa, &cfa) ||
            (rule->cfa_addend & CFA_IS_LOADED_TWICE && !snapshot_read(snapshot, cfa, &cfa)))
            return STACK_PAGE_ABSENT;
        cfa += rule->cfa_addend & ~CFA_IS_LOADED_TWICE;
    }
    if (rule->flags & RULE_RETURN_IN_LINK) {
        if (!position_get(position, RETURN_COLUMN, &return_address))
            return STACK_BAD_RULE;
    } else if (!may_be_caller_frame(rule, cfa, position->registers[REGISTER_SP],
                                    position->is_exact)) {
        return STACK_BAD_RULE;
    } else if (!snapshot_read(snapshot, cfa + rule->return_offset, &return_address)) {
        return STACK_PAGE_ABSENT;
    }

    uint64_t fp = 0;
    bool has_fp = position_get(position, REGISTER_FP, &fp) && !(rule->flags & RULE_FP_IS_LOST);
    if (rule->flags & RULE_FP_AT_CFA)
        has_fp = snapshot_read(snapshot, cfa + rule->fp_offset, &fp);
    else if (rule->flags & RULE_FP_AT_FP)
        has_fp = has_fp && snapshot_read(snapshot, fp + rule->fp_offset, &fp);
    position->known = kept_registers(rule, position->known);
    uint64_t base;
    if (rule->base_slot > 0 && snapshot_read(snapshot, cfa - 8LL * rule->base_slot, &base))
        position_set(position, REGISTER_BASE, base);
    if (has_fp)
        position_set(position, REGISTER_FP, fp);
    position_set(position, REGISTER_SP, cfa);
    set_caller(position, return_address, rule->flags & RULE_CALLER_IS_EXACT);
    return STACK_GOES_ON;
}

enum stack_end position_step_through_context(struct walk_position *position, uint64_t context,
                                             struct snapshot *snapshot)
{
    struct walk_position interrupted = {.runtimes = position->runtimes};
    uint64_t value;
    for (unsigned number = 0; number < REGISTER_COUNT; number++) {
        if (!snapshot_read(snapshot, context + arch_context_offset(number), &value))
            return STACK_PAGE_ABSENT;
        position_set(&interrupted, number, value);
    }
    if (!snapshot_read(snapshot, context + SIGNAL_CONTEXT_PC, &value))
        return STACK_PAGE_ABSENT;
    set_caller(&interrupted, value, true);
    *position = interrupted;
    return STACK_GOES_ON;
}
