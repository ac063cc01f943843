/*
 * Where a binary's Go runtime keeps the state of a thread. All of it is read from the binary's own
 * type descriptions and code, so no release needs a table of offsets, and a future one either
 * passes the same checks or is refused.
 */
#pragma once

#include "bpf/runtimes/go/abi.h"
#include "runtimes/go/binary/code.h"
#include "runtimes/go/binary/pclntab.h"

struct go_runtime {
    struct go_tls_slot tls;
    struct go_layout layout;
    uint64_t g_type;
    bool has_unknown_labels; /* the program sets labels, in a form that cannot be read */
};

/* False if anything that unwinding needs is missing, or not where bpf/runtimes/go/abi.h has it. */
bool go_runtime_read(struct go_table *table, struct go_runtime *runtime);
