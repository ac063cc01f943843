/* A file's call frame information as rules, after it has been checked against the code. */
#pragma once

#include "base/allowance.h"
#include "unwind/cfi/rules.h"
#include "unwind/code/audit.h"

/* Borrows both. The rest is all zeroes at first, and remembers the last function. */
struct checked_rules {
    const struct binary *binary;
    struct cfi *cfi;
    uint64_t start;
    uint64_t end;
    ranged_rules stated;
    struct auditor auditor;
    struct allowance bytes_to_check;
    uint64_t sampled; /* an address whose function deserves a check most; the caller sets it */
};

void checked_rules_deinit(struct checked_rules *rules);

/* Visits the rules of a range in order, cut to it. Undescribed code leaves gaps. */
void checked_rules_visit(struct checked_rules *rules, uint64_t start, uint64_t end,
                         rule_visitor *visit, void *context);

/* Gives the row, and the rule. `is_row_true` is false if the rule must be followed instead. */
bool checked_rules_at(struct checked_rules *rules, uint64_t address, struct cfi_row *row,
                      struct rule *rule, bool *is_row_true);
