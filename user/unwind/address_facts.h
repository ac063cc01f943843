/* All that the general walker can need to know of one address in a binary. */
#pragma once

#include "tables.h"
#include "unwind/cfi/cfi.h"

enum step_source {
    STEP_FROM_CFI, /* the row */
    STEP_FROM_RULE,
    STEP_FROM_INFERENCE, /* the rule, which is a guess: check where it leads */
    STEP_FROM_NOTHING,
};

/* These speak of the next address, which is the return address if the frame made a call. */
enum address_flag {
    ADDRESS_ENDS_CALL = 1,
    ADDRESS_CALLS_DESCRIBED_CODE = 2, /* directly, and so is no caller of undescribed code */
    ADDRESS_PRECEDES_SIGNAL_RETURN = 4,
    ADDRESS_PRECEDES_DESCRIBED_CODE = 8,
    ADDRESS_MAY_BE_FRAMELESS = 16, /* but this of a leaf itself, if it is a JIT's helper */
};

struct address_facts {
    enum step_source source;
    unsigned flags;
    struct rule rule;
    struct rule second_opinion; /* what else the code shows, or RULE_MISSING */
    struct cfi_row row;
    uint64_t call_target; /* of a direct call that ends here, or 0 */
};
