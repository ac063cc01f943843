/* Unwind rules from Go's own tables, and the steps over its runtime's stack switches. */
#pragma once

#include "unwind/cfi/rules.h"
#include "unwind/position.h"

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

/* What the BPF side needs to know of a process that has this binary mapped with this bias. */
void go_rules_describe(struct go_rules *go, uint64_t bias, struct go_process *process);

/* The general walker's step over a rule of kind RULE_GO or above. */
enum stack_end go_rules_step(const struct rule *rule, struct snapshot *snapshot,
                             struct walk_position *position);
