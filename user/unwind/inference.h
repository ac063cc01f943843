/*
 * Rules for code that has no unwind data: start-up stubs, musl, hand-written assembly.
 * A function must undo its frame before it returns, so the way to a return shows what the frame is.
 */
#pragma once

#include "tables.h"
#include "unwind/cfi.h"

/* `address` is that of the next instruction to run. The caller should check where the rule leads.
 */
bool infer_rule(const struct binary *binary, struct cfi *cfi, uint64_t address, bool is_after_call,
                struct rule *rule);
