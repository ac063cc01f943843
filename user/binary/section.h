/*
 * The contents of one ELF section, whether stored plainly or compressed (zlib, zstd, .zdebug).
 *
 * A compressed section is inflated only as far as it is read, into reserved address space, and
 * what was inflated can be given back. So a 2 GB section costs memory only for the part in use,
 * and a decompression bomb costs nothing until it is read, and then no more than the limits here.
 *
 * A section holds a reference to its binary, and belongs to one thread at a time.
 */
#pragma once

#include "binary/binary.h"

#define SECTION_MAX_SIZE (16ULL << 30)      /* once inflated */
#define SECTION_MAX_RESIDENT (256ULL << 20) /* inflated and not yet given back */
#define SECTION_MAX_RATIO 200               /* for sections past 16 MiB; real ones stay under 30 */

struct section;

/*
 * Takes a name such as ".debug_frame", and also tries ".zdebug_frame". Fails with -ENOENT if there
 * are no such contents, -EFBIG past the limits, and -EINVAL for an unknown compression.
 */
int section_open(struct binary *binary, const char *name, struct section **section);
void section_destroy(struct section *section);

/* The rest accept NULL as an empty section. What they return is valid until the next trim. */
uint64_t section_size(const struct section *section);
/* None if the range is out of bounds, damaged, or would pass SECTION_MAX_RESIDENT. */
struct span section_read(struct section *section, uint64_t offset, uint64_t size);
/* The same, but cut short at the end of the section. */
struct span section_read_up_to(struct section *section, uint64_t offset, uint64_t size);
/* NULL unless a string of less than 64 KiB starts there. */
const char *section_string(struct section *section, uint64_t offset);

static inline struct span section_contents(struct section *section)
{
    return section_read(section, 0, section_size(section));
}

/* Bytes held on behalf of the section. */
size_t section_memory(const struct section *section);
/* Gives back what was read. */
void section_trim(struct section *section);
/* If much has piled up, lets later reads have its memory. It waits longer once trimming has led to
 * repeated work. */
void section_trim_if_large(struct section *section);

/* Inflating stops for good if it finds the thread's CPU clock past what `deadline` then holds. */
void section_set_deadline(struct section *section, const int64_t *deadline);
