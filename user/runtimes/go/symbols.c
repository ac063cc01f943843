#include "runtimes/go/symbols.h"

#include <errno.h>

#include "base/log.h"
#include "runtimes/go/binary/inlining.h"

struct go_symbols {
    struct go_table table;
    struct go_inlining inlining;
    uint8_t wrapper_id; /* 0 when unknown */
    go_calls calls;
};

/* The number changes between releases, but deferreturn always has it. */
static uint8_t find_wrapper_id(struct go_table *table)
{
    struct go_function function;
    return go_table_find_in_runtime(table, "runtime.deferreturn", &function) ? function.id : 0;
}

int go_symbols_open(struct binary *binary, struct go_symbols **symbols)
{
    struct go_table table;
    int result = go_table_init(&table, binary);
    if (result == -ENOEXEC)
        log_warning(
            "%s: its Go function table is damaged or has an unknown layout, and is not used",
            binary->path);
    if (result < 0)
        return result;

    struct go_symbols *opened = must_calloc(1, sizeof(*opened));
    opened->table = table;
    opened->wrapper_id = find_wrapper_id(&opened->table);
    go_inlining_init(&opened->inlining, &opened->table);
    if (!opened->inlining.layout && table.has_funcid)
        log_warning("%s: its Go inlining data has an unknown layout; lines and inlined frames are "
                    "left out",
                    binary->path);
    *symbols = opened;
    return 0;
}

void go_symbols_destroy(struct go_symbols *symbols)
{
    if (!symbols)
        return;
    go_table_deinit(&symbols->table);
    vector_deinit(&symbols->calls);
    free(symbols);
}

bool go_symbols_find(struct go_symbols *symbols, const char *name, uint64_t *start, uint64_t *end)
{
    struct go_function function;
    if (!go_table_find(&symbols->table, name, &(uint32_t){0}, UINT32_MAX, &function))
        return false;
    *start = function.entry;
    *end = function.end;
    return true;
}

bool go_symbols_cover(struct go_symbols *symbols, uint64_t elf_address)
{
    struct go_function function;
    return go_table_function_at(&symbols->table, elf_address, &function) && function.lines;
}

bool go_symbols_function_at(struct go_symbols *symbols, uint64_t elf_address, uint64_t *start,
                            uint64_t *end)
{
    struct go_function function;
    if (!go_table_function_at(&symbols->table, elf_address, &function))
        return false;
    *start = function.entry;
    *end = function.end;
    return true;
}

/* A wrapper that panics instead of calling what it wraps is the only trace of that call. */
static bool starts_panic(const char *name)
{
    return strcmp(name, "runtime.gopanic") == 0 || strcmp(name, "runtime.sigpanic") == 0 ||
           strcmp(name, "runtime.panicwrap") == 0;
}

bool go_symbols_lookup(struct go_symbols *symbols, uint64_t elf_address, symbol_frames *frames)
{
    if (!go_calls_at(&symbols->inlining, &symbols->table, elf_address, &symbols->calls))
        return false;
    vector_for_each(call, &symbols->calls) {
        bool is_wrapper = call->id && call->id == symbols->wrapper_id;
        vector_push(frames,
                    {
                        .name = call->name,
                        .system_name = call->name,
                        .file = call->file,
                        .line = call->line,
                        .start_line = call->start_line,
                        .is_hidden = is_wrapper || strcmp(call->name, "runtime.goexit") == 0,
                        .reveals_caller = starts_panic(call->name),
                    });
    }
    return true;
}
