/* What the parts of the general walker share: its questions about code. Private to user/unwind. */
#pragma once

#include "unwind/walker.h"

/*
 * One step from a frame to its caller. A question that cannot be answered gives nothing and latches
 * the reason, so a step runs straight down, asks for all that it lacks, and is checked once.
 */
struct stepper {
    const struct walk_request *request;
    enum stack_end obstacle;
    uint64_t callee; /* the address of the frame before, or 0 */
};

/* Never NULL. `address` is the one at run time. */
const struct address_facts *stepper_facts(struct stepper *stepper, const struct code_region *region,
                                          uint64_t address, bool is_exact);

enum stack_end stepper_follow_rule(const struct stepper *stepper, const struct rule *rule,
                                   struct walk_position *position);

/*
 * Whether a guessed step reached something that can have called undescribed code. A stale frame
 * pointer leads to a true call too, but as a rule to one of a function that has unwind data.
 */
bool stepper_is_likely_caller(struct stepper *stepper, uint64_t address, bool may_be_stale);

/* The same for a weaker guess: a caller in generated code must show its call too. */
bool stepper_follows_call(struct stepper *stepper, uint64_t address);

/* Whether a leaf holds its return address in a register, having taken it off the stack. */
bool stepper_has_popped_return(struct stepper *stepper, const struct walk_position *position);

/* Fails if no code is there, or if it is not yet known what is. */
bool stepper_find_code(struct stepper *stepper, uint64_t address, struct code_region *region);

/* NULL unless CFI describes the frame. */
const struct cfi_row *stepper_find_row(struct stepper *stepper, uint64_t address);

enum stack_end stepper_follow_frame_pointer(const struct stepper *stepper,
                                            enum frame_progress progress,
                                            struct walk_position *position);
/* The same, if that leads to a likely caller and skips none. */
bool stepper_try_frame_pointer(struct stepper *stepper, enum frame_progress progress,
                               bool is_generated, struct walk_position *position,
                               struct walked_frame *frame);

/* For code that nothing describes. Each leaves the position as it was unless the stack goes on. */
enum stack_end stepper_guess_in_file(struct stepper *stepper, const struct code_region *region,
                                     const struct address_facts *facts,
                                     struct walk_position *position, struct walked_frame *frame);
enum stack_end stepper_guess_in_generated_code(struct stepper *stepper,
                                               struct walk_position *position,
                                               struct walked_frame *frame);
enum stack_end stepper_leave_loop(struct stepper *stepper, struct rule rule,
                                  struct walk_position *position, struct walked_frame *frame);
