/* One process's V8, with all of its isolates: where it keeps things, and what has been read. */
#pragma once

#include "base/interner.h"
#include "runtimes/generated/generator.h"
#include "runtimes/v8/release.h"
#include "runtimes/v8/tables.h"

struct v8_engine {
    struct target_memory *memory;
    struct v8_binary facts;
    const struct v8_release *release;
    struct v8_process vm;
    struct v8_bytecode_sizes bytecode_sizes;

    VECTOR(struct v8_builtin) builtins; /* in the order of their code */
    struct interner builtin_names;
    struct table builtin_copies; /* where each starts, by the regions that it covers */
    struct table searched_until; /* by region: when to look there for a copy again */
    struct table builtin_leaves; /* a v8_leaf_state, by offset */

    struct table functions; /* by shared record and identity */
    struct table scripts;
    struct table owners; /* the shared record that has been seen to own some bytecodes */
    size_t function_bytes;
    struct allowance source_characters;
};

/* As a generator's `open` and `close`. */
int v8_open(struct loaded_binary binary, struct target_memory *memory, void **instance,
            struct error *advice);
void v8_close(void *instance);
