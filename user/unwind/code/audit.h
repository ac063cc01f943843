/*
 * Checks a function's unwind rules against its instructions.
 *
 * Compilers leave epilogues out, and assembly pushes without saying so. A wrong rule can lead to a
 * true return address further out, and then nothing in the stack shows that a caller is missing.
 * So the code is run on symbols from its entry. If every path agrees with every other, and each
 * return finds the stack as it was on entry, then the code is believed where the two differ.
 * Otherwise a rule that the code has disproved is withdrawn.
 */
#pragma once

#include "tables.h"
#include "unwind/code/code_view.h"
#include "unwind/code/emulation.h"

enum {
    AUDIT_LARGEST_FUNCTION = 256 * 1024
};

struct ranged_rule {
    uint64_t start;
    uint64_t end;
    struct rule rule;
};

typedef VECTOR(struct ranged_rule) ranged_rules;

/* Memory that one audit leaves to the next. All zeroes is a new one. */
struct auditor {
    u32_vector seen;
    VECTOR(struct emulation) paths;
    ranged_rules disproved;
    ranged_rules corrections; /* the result, in order */
};

void auditor_deinit(struct auditor *auditor);

/* `stated` covers one function, in order and with no gaps. */
void audit_function(struct auditor *auditor, const struct binary *binary,
                    const ranged_rules *stated);
