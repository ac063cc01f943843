/*
 * Addresses in ELF files to frames, a batch for each file, remembering both answers and open files
 * within fixed limits. Naming a recording and naming a profile later both go through here, which
 * is why they agree.
 */
#pragma once

#include "symbols/debug/debug_files.h"
#include "symbols/frame.h"
#include "symbols/naming_options.h"

struct symbolizer;

static inline int compare_numbers(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* Copies the options. */
struct symbolizer *symbolizer_create(const struct naming_options *options);
void symbolizer_destroy(struct symbolizer *symbolizer);

/* Forgets everything once an hour, so that a long run notices new debug files. */
void symbolizer_expire(struct symbolizer *symbolizer);

/* Valid until the symbolizer expires. */
struct debug_finder *symbolizer_finder(struct symbolizer *symbolizer);

/* Works out the frames of some ELF addresses. Returns the profile_mapping_flags that they earn. */
unsigned symbolizer_resolve(struct symbolizer *symbolizer, struct binary *binary,
                            const u64_vector *addresses);

/*
 * Replaces `frames` with those of an address in the latest batch, valid until the next one.
 * Returns false if the function is only known as "file+0x1a2b0".
 */
bool symbolizer_frames(const struct symbolizer *symbolizer, const struct binary *binary,
                       uint64_t address, symbol_frames *frames);
