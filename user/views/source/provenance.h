/*
 * Whether a file that a profile names really is source of the profiled program. The witness is the
 * binary on this machine, which the author of a profile does not control: its own debug data must
 * give that file for the same address.
 */
#pragma once

#include "base/table.h"
#include "profile/profile.h"

struct provenance {
    const struct profile *profile;
    struct table mentions;  /* from a file and an ordinal to a location that mentions the file */
    struct table witnesses; /* from a mapped file to its binary, opened */
    struct symbolizer *symbolizer;
};

void provenance_init(struct provenance *provenance, const struct profile *profile);
void provenance_deinit(struct provenance *provenance);

/* `file` is a function's `file`. */
bool provenance_confirms(struct provenance *provenance, uint32_t file);
