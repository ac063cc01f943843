/* Unwind rules from Go's own tables, and the steps over its runtime's stack switches. */
#pragma once

#include "runtimes/runtime.h"

struct go_rules;

/* NULL for a binary that has no Go in it. */
struct go_rules *go_rules_open(struct binary *binary);
void go_rules_destroy(struct go_rules *go);

/*
 * Visits the rules of a range of ELF addresses in order, cut to it. CFI fills what is left out.
 * While a crafted file has used up its allowance of work, it gives no rules.
 */
void go_rules_visit(struct go_rules *go, uint64_t start, uint64_t end, rule_visitor *visit,
                    void *context);

struct go_binary go_rules_describe(const struct go_rules *go);
struct go_process go_process_of(struct loaded_binary binary);

/* The general walker's step over one of Go's own rules. */
enum stack_end go_rules_step(const struct rule *rule, struct snapshot *snapshot,
                             struct walk_position *position);
