/*
 * Rules for code that has no unwind data: start-up stubs, musl, hand-written assembly.
 *
 * A function must undo its frame before it returns, so the way to a return shows what the frame is.
 * For one that never returns, the way from its likely entry shows how the frame was built.
 */
#pragma once

#include "tables.h"
#include "unwind/cfi/cfi.h"
#include "unwind/code/code_view.h"
#include "unwind/code/emulation.h"

/* `address` is of the next instruction to run. The caller should check where the rule leads. */
bool infer_rule(const struct binary *binary, struct cfi *cfi, uint64_t address, bool is_after_call,
                struct rule *rule);

/* The rule for where an emulation began, now that it has come to a return. */
bool infer_rule_at_return(const struct emulation *end, struct rule *rule);

/* The same, but only by the way to a return, and whatever the unwind data says of that way. */
bool infer_rule_from_return(const struct binary *binary, struct cfi *cfi, uint64_t address,
                            bool is_after_call, struct rule *rule);

struct inferred_frame {
    struct rule rule; /* RULE_MISSING if no way leads to a return or a prologue */
    /* Failing that, where it jumps to code outside the view, or 0, and its rule as a tail call. */
    uint64_t exit;
    struct rule rule_at_exit;
    bool borrows_frame; /* it has taken its return address off the stack, and puts it back last */
    bool is_frameless;  /* the frame pointer is a caller's */
};

struct inferred_frame infer_generated_frame(struct code_view view, uint64_t address,
                                            bool is_after_call);

/* Weaker guesses, for a JIT's helper in a file. It may well leave by a computed jump. */
struct inferred_frame infer_helper_frame(const struct binary *binary, struct cfi *cfi,
                                         uint64_t address);

/* For an emulation that began at a function's entry. */
bool rule_since_entry(const struct emulation *now, struct rule *rule);
