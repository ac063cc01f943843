/* V8's builtins: machine code that comes with the binary, and has no unwind data. */
#pragma once

#include "runtimes/v8/engine.h"
#include "runtimes/v8/tables.h"

enum v8_builtin_role {
    V8_DOES_WORK,
    V8_IS_PLUMBING,
    V8_HANDLES_BYTECODES,
    V8_RUNS_FUNCTIONS, /* in their own frames, which it builds or takes down */
    V8_ENTERS_FROM_NATIVE,
    V8_DEOPTIMIZES,
};

struct v8_builtin {
    uint32_t offset;
    uint32_t size;
    uint32_t number;
    enum v8_builtin_role role;
    const char *name;
    struct v8_handled handled;
};

/* Fails until V8 has started. */
bool v8_read_builtins(struct v8_engine *engine, uint64_t bias);

/*
 * The builtin at an address, or NULL, and where that starts. To keep its calls short, an isolate
 * may run a copy of them all. With `searches`, that may be one that has not been seen yet.
 */
const struct v8_builtin *v8_find_builtin(struct v8_engine *engine, uint64_t address, bool searches,
                                         uint64_t *start);

/* NULL if there is none. */
const struct v8_builtin *v8_numbered_builtin(const struct v8_engine *engine, uint32_t number);
