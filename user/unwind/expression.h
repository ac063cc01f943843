/* The DWARF expressions that unwind rules may contain. */
#pragma once

#include "unwind/position.h"

/* `cfa`, if given, starts on the stack. Gives STACK_GOES_ON on success, and runs in bounded time.
 */
enum stack_end expression_evaluate(struct span expression, const struct walk_position *position,
                                   struct snapshot *snapshot, const uint64_t *cfa,
                                   uint64_t *result);
