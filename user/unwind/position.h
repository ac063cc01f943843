/* The general walker's steps from a frame to its caller, over a snapshot of the stack. */
#pragma once

#include "records.h"
#include "tables.h"
#include "unwind/cfi/cfi.h"
#include "unwind/snapshot.h"
#include "unwind/stack_end.h"

static inline bool position_get(const struct walk_position *position, uint64_t number,
                                uint64_t *value)
{
    if (number >= REGISTER_COUNT || !(position->known >> number & 1))
        return false;
    *value = position->registers[number];
    return true;
}

/* Whether some register is known to have the value. */
static inline bool position_holds(const struct walk_position *position, uint64_t wanted)
{
    uint64_t value;
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        if (position_get(position, number, &value) && value == wanted)
            return true;
    return false;
}

static inline void position_set(struct walk_position *position, unsigned number, uint64_t value)
{
    position->registers[number] = value;
    position->known |= 1U << number;
}

/* Each leaves the position as it was unless it returns STACK_GOES_ON. */
enum stack_end position_step_by_row(struct walk_position *position, const struct cfi_row *row,
                                    struct snapshot *snapshot);
/* For a rule of kind RULE_OFFSETS. */
enum stack_end position_step_by_rule(struct walk_position *position, const struct rule *rule,
                                     struct snapshot *snapshot);
/* To the code that a signal interrupted, given the address of its ucontext_t. */
enum stack_end position_step_through_context(struct walk_position *position, uint64_t context,
                                             struct snapshot *snapshot);
