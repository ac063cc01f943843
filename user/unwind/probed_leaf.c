#include "unwind/probed_leaf.h"

/* Whether the rule there leads to a call. */
static bool step_to_call(struct stepper *stepper, const struct code_region *region,
                         struct walk_position *position)
{
    const struct rule *rule = &stepper_facts(stepper, region, position->address, true)->rule;
    return rule->kind == RULE_OFFSETS &&
           stepper_follow_rule(stepper, rule, position) == STACK_GOES_ON &&
           (is_probed_return(&stepper->request->miss->returns, position) ||
            stepper_follows_call(stepper, position->address));
}

static bool is_call_of(struct stepper *stepper, uint64_t call, uint64_t function)
{
    struct code_region region;
    return stepper_find_code(stepper, call, &region) && region.file &&
           stepper_facts(stepper, &region, call, false)->call_target + region.bias == function;
}

/*
 * Whether a push or a pop has happened shows in the nearer of the two places for the caller. After
 * a probed return, the next byte may start a function that has just been called.
 */
static void undo_trap(struct stepper *stepper, const struct code_region *region,
                      struct walk_position *position)
{
    struct walk_position if_passed = *position;
    struct walk_position if_trapped = *position;
    if_trapped.address--;
    if (step_to_call(stepper, region, &if_trapped) &&
        (!step_to_call(stepper, region, &if_passed) ||
         (if_trapped.registers[REGISTER_SP] <= if_passed.registers[REGISTER_SP] &&
          !is_call_of(stepper, if_passed.address, position->address))))
        position->address--;
}

/* The kernel moves the stack pointer for an emulated push before it moves the PC. */
static void undo_push(struct stepper *stepper, const struct code_region *region,
                      struct walk_position *position)
{
    struct walk_position if_not_pushed = *position;
    struct walk_position if_pushed = *position;
    uint64_t top;
    if_pushed.registers[REGISTER_SP] += sizeof(top);
    if (snapshot_read(stepper->request->snapshot, position->registers[REGISTER_SP], &top) &&
        position_holds(position, top) && !step_to_call(stepper, region, &if_not_pushed) &&
        step_to_call(stepper, region, &if_pushed))
        position->registers[REGISTER_SP] += sizeof(top);
}

void probed_leaf_settle(struct stepper *stepper, const struct code_region *region,
                        struct walk_position *position)
{
    if (stepper->request->miss->probe_doubts & PROBE_MAY_HAVE_TRAPPED)
        undo_trap(stepper, region, position);
    if (stepper->request->miss->probe_doubts & PROBE_MAY_HAVE_PUSHED)
        undo_push(stepper, region, position);
}
