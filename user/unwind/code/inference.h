/*
 * Rules for code that has no unwind data: start-up stubs, musl, hand-written assembly.
 *
 * A function must undo its frame before it returns, so the way to a return shows what the frame is.
 * For one that never returns, the way from its likely entry shows how the frame was built.
 */
#pragma once

#include "tables.h"
#include "unwind/cfi/cfi.h"
#include "unwind/code/emulation.h"

/* `address` is of the next instruction to run. The caller should check where the rule leads. */
bool infer_rule(const struct binary *binary, struct cfi *cfi, uint64_t address, bool is_after_call,
                struct rule *rule);

/* The rule for where an emulation began, now that it has come to a return. */
bool infer_rule_at_return(const struct emulation *end, struct rule *rule);
