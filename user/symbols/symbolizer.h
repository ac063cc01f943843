/*
 * Addresses in ELF files to frames. A worker is asked for a batch for each file, and the answers
 * are remembered within fixed limits. Naming a recording and naming a profile later both go through
 * here, which is why they agree.
 */
#pragma once

#include "symbols/naming_link.h"

struct symbolizer;

static inline int compare_numbers(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* Copies the options, and starts no worker yet. */
struct symbolizer *symbolizer_create(const struct naming_options *options);
void symbolizer_destroy(struct symbolizer *symbolizer);

/* Forgets everything once an hour, so that a long run notices new debug files. */
void symbolizer_expire(struct symbolizer *symbolizer);

/*
 * Few drafts are ever read, and DWARF would be most of what they cost, so for them none is read and
 * nothing is downloaded. What they find out about a file that has no more to tell serves later too.
 */
void symbolizer_set_drafting(struct symbolizer *symbolizer, bool is_drafting);

const struct naming_options *symbolizer_options(const struct symbolizer *symbolizer);

/* For other requests to the same worker. */
struct naming_link *symbolizer_link(struct symbolizer *symbolizer);

/* Works out the frames of some ELF addresses. Returns the profile_mapping_flags that they earn. */
unsigned symbolizer_resolve(struct symbolizer *symbolizer, struct target_file *file,
                            const u64_vector *addresses);

/*
 * Replaces `frames` with those of an address in the latest batch, valid until the next call.
 * Returns false if the function is only known as "file+0x1a2b0".
 */
bool symbolizer_frames(struct symbolizer *symbolizer, const struct target_file *file,
                       uint64_t address, symbol_frames *frames);

/* For a symbol that came from elsewhere. Valid until the next batch. */
const char *symbolizer_demangle(struct symbolizer *symbolizer, const char *symbol);
