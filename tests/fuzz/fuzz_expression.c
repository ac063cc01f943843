/* The input is a DWARF expression of the kind that unwind rules hold. */
#include "made_up_thread.h"
#include "unwind/cfi/rules.h"
#include "unwind/expression.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct comparison {
    struct made_up_thread *thread;
    const struct cfi_row *row;
};

/* Whatever is converted for the kernel's walker must lead where the general walker goes. */
static void compare_walkers(uint64_t start, uint64_t end, const struct rule *rule, void *context)
{
    (void)end;
    const struct comparison *comparison = context;
    struct snapshot *snapshot = &comparison->thread->snapshot;
    struct walk_position by_rule = comparison->thread->position;
    by_rule.address = start;
    struct walk_position by_row = by_rule;
    if (rule->kind != RULE_OFFSETS ||
        position_step_by_rule(&by_rule, rule, snapshot) != STACK_GOES_ON)
        return;
    if (position_step_by_row(&by_row, comparison->row, snapshot) != STACK_GOES_ON ||
        by_row.address != by_rule.address ||
        by_row.registers[REGISTER_SP] != by_rule.registers[REGISTER_SP])
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint64_t code = 0x1000;
    struct span expression = {data, size};
    struct made_up_thread thread;
    made_up_thread_init(&thread, code, 256);
    uint64_t cfa = STACK_ADDRESS + 64;
    uint64_t result;
    expression_evaluate(expression, &thread.position, &thread.snapshot, &cfa, &result);
    expression_evaluate(expression, &thread.position, &thread.snapshot, NULL, &result);

    struct cfi_row row = {.start = code,
                          .end = code + 16,
                          .cfa_expression = expression,
                          .return_column = REGISTER_COUNT};
    row.columns[row.return_column] = (struct cfi_rule){CFI_AT_OFFSET, .offset = -8};
    rules_from_row(&row, compare_walkers, &(struct comparison){&thread, &row});
    return 0;
}
