/*
 * What a kernel stack's place in the kernel's entry code says of it. System calls, interrupts and
 * exceptions all come in through that code.
 */
#pragma once

#include "base/table.h"
#include "profile/recording.h"

/* All zeroes if the kernel does not say where it is. */
struct entry_code {
    uint64_t start;
    uint64_t end;
    bool begins_stacks; /* a stack has been seen to start there; with x86's FRED, none does */
};

/* Lists, by their IDs, the frames that an interrupt or an exception stopped. */
void entry_code_survey(struct entry_code *entry, const struct recording *recording,
                       struct table *interrupted);

/* Whether a kernel stack lacks the entry code, on a kernel whose stacks usually have it. */
bool entry_code_is_missed(const struct entry_code *entry, const struct recording *recording,
                          struct profile_stack stack);
