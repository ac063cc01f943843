/* What a function's code refers to, which is all that stripping leaves of Ruby's internals. */
#pragma once

#include "runtimes/interpreter/interpreter.h"

struct ruby_references {
    uint64_t tail_call; /* where its last jump out of itself goes, or 0 */
    u64_vector data;    /* to be freed */
};

struct ruby_references ruby_references_of(const struct binary *binary,
                                          struct address_range function);
