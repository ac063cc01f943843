/* Follows a blob's instructions to where they leave it, which shows what is on the stack. */
#pragma once

#include "runtimes/hotspot/jvm.h"

enum {
    MOST_EXIT_RULES = 6
};

struct exit_rules {
    struct rule by_return; /* RULE_MISSING if no path returns */
    /* For paths that jump away, having popped the return address or not. These are guesses. */
    struct rule by_jump[MOST_EXIT_RULES];
    size_t jump_count;
};

/* `pc` is of the next instruction to run. */
struct exit_rules jvm_find_exit_rules(struct jvm *jvm, const struct hotspot_blob *blob, uint64_t pc,
                                      bool is_after_call);

#define TURN_TO_CALLER UINT64_MAX

/* Where the first jump, branch backwards or return from `pc` up to `end` leads. 0 for none. */
uint64_t jvm_find_turn(const struct jvm *jvm, const struct hotspot_blob *blob, uint64_t pc,
                       uint64_t end);

/* Whether there is more on the stack than the method's frame, as in a barrier's slow path. */
bool jvm_has_pushed_more(const struct jvm *jvm, const struct hotspot_blob *blob, uint64_t pc);

/* Whether a call instruction ends at the address. */
bool jvm_follows_call(const struct jvm *jvm, uint64_t address);
