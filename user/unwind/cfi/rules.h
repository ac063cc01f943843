/* Call frame information boiled down to the rules that the BPF walker can follow. */
#pragma once

#include "tables.h"
#include "unwind/cfi/cfi.h"

typedef void rule_visitor(uint64_t start, uint64_t end, const struct rule *rule, void *context);

/* RULE_GENERAL for a row that takes several rules. */
struct rule rule_of_row(const struct cfi_row *row);
/* Visits the rules for one row: one as a rule, but two for each PLT entry. */
void rules_from_row(const struct cfi_row *row, rule_visitor *visit, void *context);
