/* What a function's code refers to, which is all that stripping leaves of a file's internals. */
#pragma once

#include "binary/binary.h"

struct code_references {
    uint64_t tail_call; /* where its last jump out of itself goes, or 0 */
    u64_vector calls;   /* 0 for one through a pointer */
    u64_vector data;    /* read, written, or only pointed to */
};

/* Of the function's first 4 KiB. */
struct code_references code_references_of(const struct binary *binary, uint64_t start,
                                          uint64_t end);
void code_references_deinit(struct code_references *references);

#define AUTO_REFERENCES CLEANUP(code_references_deinit)
