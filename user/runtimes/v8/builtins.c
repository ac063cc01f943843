#include "runtimes/v8/builtins.h"

#include <fnmatch.h>
#include <sys/param.h>

#include "base/text.h"

enum {
    MOST_VARIABLE_BYTES = 4 << 20,
    SMALLEST_CODE = 256 << 10,
    LARGEST_CODE = 16 << 20,
    MOST_BUILTINS = 8192,
    CODE_ALIGNMENT = 32,
    LAYOUT_HEADER_SIZE = 24,
    NEIGHBOURS = 3,
    COPY_ALIGNMENT = 256 << 10,
    MOST_COPY_REGIONS = 4096,
    COMPARED_BYTES = 64,
};

/* Reading where nothing is mapped is slow. */
#define SEARCH_INTERVAL (5 * SECOND)

struct name_entry {
    uint64_t name;
    uint32_t kind;
    uint32_t padding;
    /* These two are a handler's. */
    uint8_t bytecode;
    uint8_t operand_bytes;
};

static enum v8_builtin_role role_of(const char *name)
{
    static const struct {
        const char *pattern;
        enum v8_builtin_role role;
    } roles[] = {
        {"DeoptimizationEntry*", V8_DEOPTIMIZES},
        {"JS*Entry", V8_ENTERS_FROM_NATIVE},
        {"InterpreterEnt*", V8_RUNS_FUNCTIONS},
        {"Baseline*", V8_RUNS_FUNCTIONS},
        {"*OnStackReplacement*", V8_IS_PLUMBING},
        {"Interpreter*", V8_IS_PLUMBING},
        {"Call*", V8_IS_PLUMBING},
        {"Construct*", V8_IS_PLUMBING},
        {"*ConstructStub*", V8_IS_PLUMBING},
        {"*CEntry*", V8_IS_PLUMBING},
        {"*EntryTrampoline", V8_IS_PLUMBING},
        {"AdaptorWithBuiltinExitFrame*", V8_IS_PLUMBING},
        {"ResumeGeneratorTrampoline", V8_IS_PLUMBING},
        {"*JSToWasmWrapper*", V8_IS_PLUMBING},
        {"WasmToJsWrapper*", V8_IS_PLUMBING},
    };
    /* It is Error.prepareStackTrace's, and no helper of calls. */
    if (starts_with(name, "CallSite"))
        return V8_DOES_WORK;
    for (size_t i = 0; i < ARRAY_COUNT(roles); i++)
        if (fnmatch(roles[i].pattern, name, 0) == 0)
            return roles[i].role;
    return V8_DOES_WORK;
}

static int compare_builtins(const void *left, const void *right)
{
    return COMPARE(((const struct v8_builtin *)left)->offset,
                   ((const struct v8_builtin *)right)->offset);
}

static bool read_layout(struct v8_engine *engine, uint64_t layouts, uint64_t code_size,
                        struct v8_builtin *builtin)
{
    uint64_t entry = target_memory_pointer(
        engine->memory, layouts + LAYOUT_HEADER_SIZE +
                            (uint64_t)builtin->number * engine->release->builtin_entry_size);
    builtin->offset = entry;
    builtin->size = entry >> 32;
    return builtin->offset % CODE_ALIGNMENT == 0 && builtin->size &&
           (uint64_t)builtin->offset + builtin->size <= code_size;
}

/* The last builtins are the interpreter's, in the order of their bytecodes. */
static void mark_handlers(struct v8_builtin *builtins, const u32_vector *kinds)
{
    for (size_t i = kinds->count; i-- > 1 && kinds->items[i] == kinds->items[kinds->count - 1];) {
        struct v8_handled *handled = &builtins[i].handled;
        builtins[i].role = V8_HANDLES_BYTECODES;
        handled->jumps =
            starts_with(builtins[i].name, "Jump") || starts_with(builtins[i].name, "Switch");
        /* The short stores to registers share one. */
        if (!handled->width && handled->last)
            handled->first = builtins[i - 1].handled.last + 1;
    }
}

/* Succeeds if the table at `layouts` divides that much code among the builtins that have names. */
static bool read_table(struct v8_engine *engine, uint64_t layouts, uint64_t code_size,
                       uint64_t names)
{
    AUTO_VECTOR u32_vector kinds = {0};
    uint64_t covered = 0;
    engine->builtins.count = 0;
    for (struct v8_builtin builtin = {0}; builtin.number < MOST_BUILTINS; builtin.number++) {
        struct name_entry entry;
        char name[128];
        if (!read_layout(engine, layouts, code_size, &builtin) ||
            !target_memory_read(engine->memory, names + builtin.number * sizeof(entry), &entry,
                                sizeof(entry)) ||
            entry.kind > UINT8_MAX ||
            !target_memory_text(engine->memory, entry.name, name, sizeof(name)))
            break;
        covered += builtin.size;
        builtin.role = role_of(name);
        builtin.handled = (struct v8_handled){entry.bytecode, entry.bytecode,
                                              .width = MIN(entry.operand_bytes / 2, 2)};
        builtin.name =
            interner_data(&engine->builtin_names, interner_add_text(&engine->builtin_names, name));
        vector_push(&engine->builtins, builtin);
        vector_push(&kinds, entry.kind);
    }
    mark_handlers(engine->builtins.items, &kinds);
    vector_sort(&engine->builtins, compare_builtins);
    return covered <= code_size && covered > code_size / 10 * 9;
}

static bool is_in_binary(uint64_t address, uint64_t variables)
{
    return address < variables && variables - address < 1 << 30;
}

/*
 * V8 keeps the address of the code, its size and the address of the table side by side, in
 * variables that it does not export. Given the size, this tries its neighbours for the other two.
 */
static bool try_size(struct v8_engine *engine, const uint64_t *size, uint64_t bias)
{
    uint64_t variables = bias + engine->facts.variables;
    struct v8_builtin first = {0};
    for (const uint64_t *code = size - 1; code <= size + 1; code += 2) {
        for (const uint64_t *table = size - NEIGHBOURS; table <= size + NEIGHBOURS; table++) {
            if (code == table || *code % CODE_ALIGNMENT || !is_in_binary(*code, variables) ||
                !is_in_binary(*table, variables) ||
                !read_layout(engine, *table, (uint32_t)*size, &first) ||
                /* The table's own address is the size's other neighbour, or lies beyond that. */
                (table > size) == (code > size) ||
                !read_table(engine, *table, (uint32_t)*size, bias + engine->facts.builtin_names))
                continue;
            engine->vm.builtins = *code;
            engine->vm.builtins_size = (uint32_t)*size;
            return true;
        }
    }
    return false;
}

bool v8_read_builtins(struct v8_engine *engine, uint64_t bias)
{
    AUTO_VECTOR u64_vector words = {0};
    vector_resize(&words, MIN(engine->facts.variables_size, MOST_VARIABLE_BYTES) / 8);
    uint64_t start = roundup(bias + engine->facts.variables, 8);
    for (size_t done = 0, part; done < words.count; done += part) {
        uint64_t address = start + done * 8;
        part = MIN(words.count - done, (TARGET_PAGE_SIZE - address % TARGET_PAGE_SIZE) / 8);
        target_memory_peek(engine->memory, address, words.items + done, part * 8);
    }
    for (size_t i = NEIGHBOURS; i + NEIGHBOURS < words.count; i++) {
        uint32_t size = words.items[i];
        if (size >= SMALLEST_CODE && size <= LARGEST_CODE && size % CODE_ALIGNMENT == 0 &&
            try_size(engine, &words.items[i], bias))
            return true;
    }
    return false;
}

static bool is_copy(const struct v8_engine *engine, uint64_t start)
{
    uint8_t original[COMPARED_BYTES];
    uint8_t copy[COMPARED_BYTES];
    return target_memory_read(engine->memory, start, copy, sizeof(copy)) &&
           target_memory_read(engine->memory, engine->vm.builtins, original, sizeof(original)) &&
           memcmp(original, copy, sizeof(copy)) == 0;
}

static struct table_entry *remember_region(struct table *regions, uint64_t region)
{
    if (regions->count > MOST_COPY_REGIONS)
        table_deinit(regions);
    return table_insert(regions, region);
}

static uint64_t find_copy(struct v8_engine *engine, uint64_t address, bool searches)
{
    uint64_t region = address - address % COPY_ALIGNMENT;
    const struct table_entry *known = table_find(&engine->builtin_copies, region);
    /* A worker's copy goes with the worker. */
    if (known && is_copy(engine, known->value))
        return known->value;
    table_remove(&engine->builtin_copies, region);
    uint64_t now = clock_read(CLOCK_MONOTONIC);
    if (!searches || now < remember_region(&engine->searched_until, region)->value)
        return 0;
    for (uint64_t start = region; region - start < engine->vm.builtins_size;
         start -= COPY_ALIGNMENT)
        if (is_copy(engine, start))
            return remember_region(&engine->builtin_copies, region)->value = start;
    remember_region(&engine->searched_until, region)->value = now + SEARCH_INTERVAL;
    return 0;
}

const struct v8_builtin *v8_find_builtin(struct v8_engine *engine, uint64_t address, bool searches,
                                         uint64_t *start)
{
    uint64_t base = address - engine->vm.builtins < engine->vm.builtins_size
                        ? engine->vm.builtins
                        : find_copy(engine, address, searches);
    size_t count = base ? vector_count_up_to(&engine->builtins, offset, address - base) : 0;
    const struct v8_builtin *builtin = count ? &engine->builtins.items[count - 1] : NULL;
    /* A frame that the deoptimizer made returns to the very start of one. Padding comes before. */
    if (base && count < engine->builtins.count &&
        engine->builtins.items[count].offset == address - base + 1)
        builtin = &engine->builtins.items[count];
    else if (!builtin || address - base - builtin->offset >= builtin->size)
        return NULL;
    *start = base + builtin->offset;
    return builtin;
}

const struct v8_builtin *v8_numbered_builtin(const struct v8_engine *engine, uint32_t number)
{
    vector_for_each(builtin, &engine->builtins)
        if (builtin->number == number)
            return builtin;
    return NULL;
}
