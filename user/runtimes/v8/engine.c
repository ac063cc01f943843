#include "runtimes/v8/engine.h"

#include <errno.h>

#include "runtimes/v8/builtins.h"
#include "runtimes/v8/functions.h"
#include "runtimes/v8/heap.h"

#define INSTEAD "so JavaScript has names only if it runs with --perf-basic-prof"

void v8_close(void *instance)
{
    struct v8_engine *engine = instance;
    v8_forget_functions(engine);
    vector_deinit(&engine->builtins);
    interner_deinit(&engine->builtin_names);
    table_deinit(&engine->builtin_copies);
    table_deinit(&engine->searched_until);
    table_deinit(&engine->builtin_leaves);
    free(engine);
}

static void read_bytecode_sizes(struct v8_engine *engine, uint64_t bias)
{
    struct v8_bytecode_sizes *sizes = &engine->bytecode_sizes;
    uint64_t count = engine->facts.bytecode_count;
    for (size_t i = 0; i < ARRAY_COUNT(sizes->by_width) && count <= sizeof(*sizes->by_width); i++)
        target_memory_read(engine->memory, bias + engine->facts.bytecode_sizes + i * count,
                           sizes->by_width[i], count);
}

int v8_open(struct loaded_binary binary, struct target_memory *memory, void **instance,
            struct error *advice)
{
    const __u64 *constants = binary.facts->v8.constants;
    const struct v8_release *release =
        v8_find_release(constants[V8_MAJOR_VERSION], constants[V8_MINOR_VERSION]);
    if (!release)
        return error_set(advice, -ENOTSUP, "V8 %llu.%llu is not that of " V8_SUPPORTED ", " INSTEAD,
                         constants[V8_MAJOR_VERSION], constants[V8_MINOR_VERSION]);
    if (constants[V8_POINTER_SIZE] != sizeof(uint64_t))
        return error_set(advice, -ENOTSUP, "its V8 compresses pointers, " INSTEAD);
    if (!binary.facts->v8.builtin_names)
        return error_set(advice, -ENOTSUP, "its V8 has no table of builtins, " INSTEAD);

    struct v8_engine *engine = must_calloc(1, sizeof(*engine));
    *engine = (struct v8_engine){memory, binary.facts->v8, .release = release};
    engine->vm = (struct v8_process){
        .shared_offset = release->closure_shared,
        .script_offset = release->shared_script,
        .bytecode_type = constants[V8_BYTECODE_TYPE],
        .regexp_marker = V8_MARKER(constants[V8_REGEXP_FRAME]),
    };
    if (!v8_read_builtins(engine, binary.bias)) {
        v8_close(engine);
        return -EAGAIN;
    }
    read_bytecode_sizes(engine, binary.bias);
    *instance = engine;
    return 0;
}
