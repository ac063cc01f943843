/* Go: rules and names from its own tables, its stack switches, and its pprof labels. */
#include "base/text.h"
#include "runtimes/go/rules.h"
#include "runtimes/go/sleeper.h"
#include "runtimes/go/symbols.h"

static void *detect(struct binary *binary, struct runtime_binaries *facts)
{
    struct go_rules *go = go_rules_open(binary);
    if (go)
        facts->go = go_rules_describe(go);
    return go;
}

static void close_binary(void *go)
{
    go_rules_destroy(go);
}

static void visit_rules(void *go, uint64_t start, uint64_t end, rule_visitor *visit, void *context)
{
    go_rules_visit(go, start, end, visit, context);
}

static void *open_symbols(struct binary *binary)
{
    struct go_symbols *symbols;
    return go_symbols_open(binary, &symbols) == 0 ? symbols : NULL;
}

static void close_symbols(void *symbols)
{
    go_symbols_destroy(symbols);
}

static bool covers(void *symbols, uint64_t address)
{
    return go_symbols_cover(symbols, address);
}

static bool look_up(void *symbols, uint64_t address, symbol_frames *frames)
{
    return go_symbols_lookup(symbols, address, frames);
}

static bool function_at(void *symbols, uint64_t address, uint64_t *start, uint64_t *end)
{
    return go_symbols_function_at(symbols, address, start, end);
}

static bool find_function(void *symbols, const char *name, uint64_t *start, uint64_t *end)
{
    return go_symbols_find(symbols, name, start, end);
}

static bool attach(struct loaded_binary binary, struct runtime_processes *process)
{
    process->go = go_process_of(binary);
    return process->go.layout.m_goroutine;
}

const struct runtime go_runtime = {
    .name = "go",
    .library.compiled_functions = PREFIXES("runtime.", "runtime/", "syscall.", "internal/", "sync.",
                                           "net.", "os.", "os/", "time.Sleep"),
    .library.signs[MAY_AWAIT_WORK] = "notet?sleep|futexsleep",
    .library.signs[SERVES_RUNTIME] = "^runtime.(stopm|sysmon|templateThread)$",
    .detect = detect,
    .close_binary = close_binary,
    .visit_rules = visit_rules,
    .open_symbols = open_symbols,
    .close_symbols = close_symbols,
    .covers = covers,
    .look_up = look_up,
    .function_at = function_at,
    .find_function = find_function,
    .attach = attach,
    .step = go_rules_step,
    .read_sleeper = go_sleeper_read,
    .read_sleeper_labels = go_sleeper_labels,
};
