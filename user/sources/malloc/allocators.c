/* The functions through which native code gets memory, by their names in any allocator. */
#include <errno.h>

#include "base/text.h"
#include "capture/probes/plan.h"
#include "runtimes/runtime.h"
#include "sources/malloc/malloc.h"

enum {
    FOUND_ALLOCATOR = 1,
    FOUND_OWN_HEAP = 2, /* a runtime that brings its own tables, as Go does, needs no malloc */
    MOST_FUNCTIONS = 256,
};

static const struct known_function {
    const char *name;
    enum malloc_role role;
    unsigned argument_count;
} known_functions[] = {
    {"malloc", ROLE_MALLOC, 1},
    {"valloc", ROLE_MALLOC, 1},
    {"pvalloc", ROLE_MALLOC, 1},
    {"mallocx", ROLE_MALLOC, 1},
    {"calloc", ROLE_CALLOC, 2},
    {"realloc", ROLE_REALLOC, 2},
    {"rallocx", ROLE_REALLOC, 2},
    {"memalign", ROLE_MEMALIGN, 2},
    {"aligned_alloc", ROLE_MEMALIGN, 2},
    {"posix_memalign", ROLE_POSIX_MEMALIGN, 3},
    {"free", ROLE_FREE, 1},
    {"free_sized", ROLE_FREE, 1},
    {"free_aligned_sized", ROLE_FREE, 1},
    {"dallocx", ROLE_FREE, 1},
    {"sdallocx", ROLE_FREE, 1},
    {"mmap", ROLE_MMAP, 4},
    {"mremap", ROLE_MREMAP, 3},
    {"munmap", ROLE_MUNMAP, 2},
};

static const struct known_function operator_new = {"operator new", ROLE_MALLOC, 1};
static const struct known_function operator_delete = {"operator delete", ROLE_FREE, 1};

struct found_function {
    struct function_symbol symbol; /* without its name */
    const struct known_function *known;
};

struct found_functions {
    VECTOR(struct found_function) all;
    /*
     * The C++ library's operators only call malloc and free, and probing both would double the
     * cost. These allocators' operators do the work themselves.
     */
    bool has_own_operators;
};

/* Placement forms, which a program defines as it likes, have other parameters. */
static bool has_standard_parameters(const char *rest)
{
    rest = after_prefix(rest, "St11align_val_t") ?: rest;
    return !*rest || strcmp(rest, "RKSt9nothrow_t") == 0;
}

static const struct known_function *recognize(const char *name)
{
    const char *rest = after_prefix(name, "_Znwm") ?: after_prefix(name, "_Znam");
    if (rest)
        return has_standard_parameters(rest) ? &operator_new : NULL;
    if ((rest = after_prefix(name, "_ZdlPv") ?: after_prefix(name, "_ZdaPv")))
        return has_standard_parameters(rest + (*rest == 'm')) ? &operator_delete : NULL;
    /* jemalloc as Redis and as Rust's crate build it, and tcmalloc. */
    rest = after_prefix(name, "je_") ?: after_prefix(name, "_rjem_") ?: after_prefix(name, "tc_");
    for (size_t i = 0; i < ARRAY_COUNT(known_functions); i++)
        if (strcmp(rest ?: name, known_functions[i].name) == 0)
            return &known_functions[i];
    return NULL;
}

static void consider(const struct function_symbol *function, void *context)
{
    static const char *const marks[] = {"mallocx", "tc_malloc", "TCMallocInternalMalloc",
                                        "mi_malloc"};
    struct found_functions *found = context;
    for (size_t i = 0; i < ARRAY_COUNT(marks); i++)
        found->has_own_operators |= strcmp(function->name, marks[i]) == 0;
    const struct known_function *known = recognize(function->name);
    if (!known || function->is_resolver || found->all.count >= MOST_FUNCTIONS)
        return;
    vector_for_each(earlier, &found->all)
        if (earlier->symbol.address == function->address && earlier->known == known)
            return;
    vector_push(&found->all, {{"", function->address, function->size, false}, known});
}

static bool is_wanted(const struct found_functions *found, const struct found_function *function)
{
    return found->has_own_operators ||
           (function->known != &operator_new && function->known != &operator_delete);
}

static bool has_own_heap(struct binary *binary)
{
    runtime_for_each(id, ALL_RUNTIMES) {
        void *symbols = runtimes[id]->find_function ? runtimes[id]->open_symbols(binary) : NULL;
        if (symbols) {
            runtimes[id]->close_symbols(symbols);
            return true;
        }
    }
    return false;
}

static uint64_t find(struct probe_search *search, const text_vector *words)
{
    (void)words;
    struct found_functions found = {0};
    probe_search_functions(search, consider, &found);
    uint64_t bits = has_own_heap(probe_search_binary(search)) ? FOUND_OWN_HEAP : 0;
    vector_for_each(function, &found.all)
        if (is_wanted(&found, function))
            probe_search_add_entry(search, &function->symbol, function->known->argument_count,
                                   function->known->role);
    vector_for_each(function, &found.all) {
        enum malloc_role role = function->known->role;
        if (!is_wanted(&found, function) || (role & (ROLE_FREE | ROLE_MUNMAP)))
            continue;
        probe_search_add_exits(search, &function->symbol, role == ROLE_POSIX_MEMALIGN, ROLE_EXIT);
        bits |= FOUND_ALLOCATOR;
    }
    vector_deinit(&found.all);
    return bits;
}

static int check(const struct capture_options *options, uint64_t found, bool is_final,
                 struct error *error)
{
    if (found || !is_final)
        return 0;
    /* A command can be a script, or can run the program that is meant. */
    if (options->targets.launched_pid) {
        log_debug("no allocator is known before the command starts");
        return 0;
    }
    return error_set(error, -ENOENT,
                     "found no allocator in the targets: a static program that is stripped needs "
                     "its symbols (--debug-dir); without them, -e page-faults shows what makes it "
                     "grow");
}

bool malloc_plan_probes(const struct capture_options *options, struct probe_plan *plan)
{
    (void)options;
    *plan = (struct probe_plan){"malloc_on_probe", .find = find, .check = check};
    return true;
}
