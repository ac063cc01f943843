/*
 * Names for the running kernel's code: itself, its modules, and BPF programs.
 * The symbol list is slow to read, so that happens only if nothing else can answer, and again
 * only when it proves stale.
 */
#pragma once

#include "profile/recording.h"
#include "symbols/locations.h"
#include "symbols/symbolizer.h"

struct kernel_symbols;

struct kernel_symbols *kernel_symbols_create(enum naming_level level);
void kernel_symbols_destroy(struct kernel_symbols *kernel);

/* Sets `frame_locations[i]` for each kernel frame i of the recording. */
void kernel_symbols_locate(struct kernel_symbols *kernel, struct symbolizer *symbolizer,
                           const struct recording *recording, struct profile *profile,
                           struct frame_location *frame_locations);

/* What stands for the missing callers of a kernel stack of that recording, or NULL. */
const struct frame_location *kernel_symbols_gap_of(const struct kernel_symbols *kernel,
                                                   uint32_t stack);

/* Whether the kernel keeps its addresses secret. Then all its frames are one, "[kernel]". */
bool kernel_symbols_are_hidden(const struct kernel_symbols *kernel);
