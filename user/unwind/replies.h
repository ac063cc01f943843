/*
 * What the worker that reads rules sends back. Each `write` runs in the worker. Each `read` runs in
 * bpfprof, believes nothing, and fails unless the whole reply is well-formed.
 */
#pragma once

#include "sandbox/worker_kind.h"
#include "unwind/unwind_file.h"

extern const struct worker_kind rules_worker_kind;

/*
 * A request is a target_file, a rules_request, and perhaps a file that may be its debug file. A
 * reply is an errno, or 0 and the answer. -ENOEXEC means that it is no usable ELF file, and -ESTALE
 * that it has been overwritten.
 */
enum rules_request_type {
    ASK_FOR_LAYOUT,
    ASK_FOR_CHUNK,
    ASK_FOR_FACTS,
};

struct rules_request {
    uint64_t address;
    uint64_t is_exact;
};

/* What bpfprof must know of a binary to find its code in a process. */
struct binary_layout {
    uint64_t entry;
    /* Eight bytes that tell this file from another in memory, and their ELF address or 0. */
    uint64_t signature_address;
    uint64_t signature;
    struct runtime_binaries runtimes;
    binary_segments segments; /* those that are loaded */
    char debug_link[128];     /* the name of its debug file, or "" */
};

/* Rows as the kernel has them, but that each refers to one of these rules. */
struct chunk_rows {
    VECTOR(struct rule) rules;
    u32_vector rows;
};

void layout_write(const struct unwind_file *file, struct message *reply);
/* `build_id` points into the reply, and is still to be checked. */
bool layout_read(struct cursor *reply, struct binary_layout *layout, const char **build_id);

void chunk_write(struct unwind_file *file, uint64_t address, struct message *reply);
bool chunk_read(struct cursor *reply, struct chunk_rows *chunk);

void facts_write(const struct address_facts *facts, struct message *reply);
/* One allocation, which the caller frees. NULL on failure. */
struct address_facts *facts_read(struct cursor *reply);
