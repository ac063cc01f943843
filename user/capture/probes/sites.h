/*
 * Which instructions of a function to probe.
 *
 * A probe on an instruction that the kernel emulates costs one trap. On any other it costs two, and
 * in a virtual machine the second is several times dearer. So an entry is probed at the first
 * emulated instruction that every call reaches, and a return at the last jump before it, where the
 * result is already in some register.
 *
 * Only instructions that the function's own flow leads to are chosen, since a breakpoint in the
 * middle of one would break the target.
 */
#pragma once

#include "base/table.h"
#include "capture/probes/plan.h"
#include "symbols/elf/plt.h"
#include "unwind/cfi/cfi.h"

/* All zeroes but for the first three is an empty set. */
struct sites {
    const struct binary *binary;
    struct cfi *cfi; /* may be NULL */
    struct elf_symbols *symbols;
    struct plt plt;
    struct table entries; /* from an address to its probe_site */
    struct table exits;
};

void sites_deinit(struct sites *sites);

/* As probe_search_add_entry and probe_search_add_exits. */
void sites_add_entry(struct sites *sites, const struct function_symbol *function,
                     unsigned argument_count, uint16_t role);
void sites_add_exits(struct sites *sites, const struct function_symbol *function, bool must_be_last,
                     uint16_t role);
