/*
 * What the kernel's entry code says of its stacks. System calls, interrupts and exceptions all come
 * in through that code.
 */
#pragma once

#include "base/table.h"
#include "profile/recording.h"

/* All zeroes if the kernel does not say where it is. */
struct entry_code {
    uint64_t start;
    uint64_t end;
    bool begins_stacks; /* a stack has been seen to start there; with x86's FRED, none does */

    /* Of the last recording, by their IDs. */
    struct table interrupted; /* frames; 1 if at a function's first instruction */
    struct table cut_stacks;  /* that the kernel gave up on */
};

/* NULL for an address without one. It lasts until the next call. */
typedef const char *kernel_name_finder(void *context, uint64_t address);

void entry_code_survey(struct entry_code *entry, const struct recording *recording,
                       kernel_name_finder *find_name, void *context);
void entry_code_deinit(struct entry_code *entry);

/* By which to name a kernel frame of that recording. */
uint64_t entry_code_address_of(const struct entry_code *entry, const struct recording *recording,
                               uint32_t frame);
