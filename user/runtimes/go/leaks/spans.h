/* The parts of a Go heap that are in use. A span holds objects of one size. */
#pragma once

#include "runtimes/go/outside/program.h"

enum {
    GO_PAGE_SHIFT = 13,
    GO_PAGE_SIZE = 1 << GO_PAGE_SHIFT,
    GO_LARGEST_HEAP_GB = 16,
};

struct go_span {
    uint64_t start;
    uint64_t end;
    uint64_t object_size;
    uint64_t specials; /* the list of its objects' finalizers, weak pointers and the like */
    bool has_pointers;
};

/* All zeroes is an empty one. */
struct go_spans {
    VECTOR(struct go_span) in_use; /* in order */
    struct table arenas;           /* by index */
    uint64_t table_offset;         /* where an arena lists its spans */
};

void go_spans_deinit(struct go_spans *spans);

/* Reads them anew. The check of the layout is that `known_object` is in one. */
bool go_spans_read(struct go_spans *spans, struct go_program *process, uint64_t known_object);

/* The object around an address. Empty if there is none. */
struct go_range go_spans_object_at(const struct go_spans *spans, uint64_t address);

/* Whether the address is in the heap's part of the address space, in use or not. */
bool go_spans_cover(const struct go_spans *spans, uint64_t address);
