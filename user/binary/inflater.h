/* A zlib stream that is inflated piece by piece, and can be copied to come back to a place. */
#pragma once

#include "base/cursor.h"

struct inflater;

/* What one holds, in bytes. */
size_t inflater_memory(void);

/* These two give NULL for a damaged header or a lack of memory. `stored` must outlive them. */
struct inflater *inflater_create(struct span stored);
struct inflater *inflater_copy(struct inflater *inflater);
void inflater_destroy(struct inflater *inflater);

/*
 * False if the stream is damaged, ends too soon, or needs more than `most_input` for this.
 * The checksum is not verified: it comes at the end, long after what it covers has been used.
 */
bool inflater_fill(struct inflater *inflater, uint8_t *output, size_t size, size_t most_input);
