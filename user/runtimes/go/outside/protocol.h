/*
 * The worker that reads a Go binary for those who look at its process from outside.
 *
 * A request has the file and then a go_request. A reply opens with a result of four bytes.
 */
#pragma once

#include "runtimes/go/binary/internals.h"
#include "sandbox/worker_kind.h"

extern const struct worker_kind go_worker_kind;

enum go_request_type {
    ASK_FOR_GO_BINARY, /* gives a go_description; -ENOENT if there is no Go in the file */
    ASK_FOR_GO_SITES,  /* ELF addresses follow; gives for each a go_site, a function and a file */
};

/* An executable mapping of the file. Its end is 0 for a file that is not running. */
struct go_request {
    uint64_t start;
    uint64_t end;
    uint64_t offset;
};

struct go_description {
    uint64_t bias;
    build_id_text build_id;
    struct go_internals internals;
};

enum go_site_flag {
    GO_SITE_IS_GO = 1,
    GO_SITE_IS_ROOT = 2,
    GO_SITE_IS_INJECTED = 4, /* a signal handler made it look called by what it interrupted */
    GO_SITE_MOVES_STACK = 8,
    GO_SITE_IS_RUNTIME = 16,
    GO_SITE_PARKS = 32, /* Go's block profile leaves it out */
    GO_SITE_LOCKS = 64,
    GO_SITE_STARTS_SYSTEM_GOROUTINE = 128,
    GO_SITE_RUNS_FINALIZERS = 256,
};

/* What walking a goroutine needs to know of one address of code. */
struct go_site {
    uint32_t offset; /* from its function's entry */
    int32_t frame_size;
    uint32_t line;
    uint16_t depth; /* of inlining */
    uint16_t flags;
};
