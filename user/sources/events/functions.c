/* The events that are calls of a function: finding it by the name that a profile would show. */
#include <errno.h>

#include "base/text.h"
#include "capture/probes/plan.h"
#include "runtimes/runtime.h"
#include "sources/events/events.h"
#include "symbols/worker/demangle.h"

/* What a search finds. Each is shifted by the event's number. */
enum {
    FOUND_FUNCTION = 1,
    FOUND_RESOLVER = 1 << MAX_EVENTS,
    FOUND_FILE = 1 << 2 * MAX_EVENTS,
};

struct wanted_function {
    struct probe_search *search;
    const char *name;
    const char *stem; /* the letters of its name that a mangled symbol must have as they are */
    size_t event;
    uint64_t found;
};

/* "libc" stands for libc.so.6 and libc-2.31.so. */
static bool is_named_file(const char *path, const char *wanted)
{
    const char *name = strchr(wanted, '/') ? path : path_base_name(path);
    size_t length = strlen(wanted);
    return strncmp(name, wanted, length) == 0 &&
           (!name[length] || name[length] == ' ' || /* as in " (deleted)" */
            (name != path && strchr(".-", name[length])));
}

static char *stem_of(const char *name)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
    size_t length = strspn(name, letters);
    /* These are spelled in code. */
    bool is_coded = starts_with(name, "std:") || starts_with(name, "operator");
    return must_have(strndup(name, is_coded ? 0 : length));
}

/* A compiler's cold and partial clones are pieces of a function, which no call enters. */
static bool is_called(const struct wanted_function *wanted, const char *symbol)
{
    demangled_name name;
    return strcmp(symbol, wanted->name) == 0 ||
           (strstr(symbol, wanted->stem) && !strstr(symbol, ".cold") && !strstr(symbol, ".part.") &&
            strcmp(demangle(symbol, name), wanted->name) == 0);
}

static void consider(const struct function_symbol *function, void *context)
{
    struct wanted_function *wanted = context;
    if (!is_called(wanted, function->name))
        return;
    wanted->found |= function->is_resolver ? FOUND_RESOLVER : FOUND_FUNCTION;
    if (!function->is_resolver)
        probe_search_add_entry(wanted->search, function, 0, 1 << wanted->event);
}

static void ask_runtimes(struct wanted_function *wanted)
{
    runtime_for_each(id, ALL_RUNTIMES) {
        const struct runtime *runtime = runtimes[id];
        void *symbols = runtime->find_function
                            ? runtime->open_symbols(probe_search_binary(wanted->search))
                            : NULL;
        uint64_t start;
        uint64_t end;
        if (symbols && runtime->find_function(symbols, wanted->name, &start, &end))
            consider(&(struct function_symbol){wanted->name, start, end - start, false}, wanted);
        if (symbols)
            runtime->close_symbols(symbols);
    }
}

/* The words are each event's file and function. */
static uint64_t find(struct probe_search *search, const text_vector *words)
{
    uint64_t found = 0;
    for (size_t event = 0; 2 * event + 1 < words->count; event++) {
        const char *file = words->items[2 * event];
        const char *name = words->items[2 * event + 1];
        if (!*name || (*file && !is_named_file(probe_search_binary(search)->path, file)))
            continue;
        AUTO_FREE char *stem = stem_of(name);
        struct wanted_function wanted = {search, name, stem, event, FOUND_FILE};
        ask_runtimes(&wanted);
        if (!(wanted.found & FOUND_FUNCTION))
            probe_search_functions(search, consider, &wanted);
        found |= wanted.found << event;
    }
    return found;
}

static int check_event(const struct event *event, uint64_t found, bool is_final,
                       struct error *error)
{
    const char *name = event->function;
    if (found & FOUND_RESOLVER)
        return error_set(error, -ENOENT,
                         "cannot probe %s: the loader picks one of several functions for that name "
                         "(an IFUNC); give the one that a CPU profile shows",
                         name);
    if (found & FOUND_FUNCTION || !is_final)
        return 0;
    if (*event->file && !(found & FOUND_FILE)) {
        log_warning("no target has mapped %s yet, and there is no tracepoint %s; %s will be probed "
                    "when one does",
                    event->file, event->name, name);
        return 0;
    }
    if (*event->file)
        return error_set(error, -ENOENT,
                         "%s has no function %s; it may need its whole name as a report shows it, "
                         "be inlined everywhere, or need the file's symbols (--debug-dir)",
                         event->file, name);
    return error_set(
        error, -ENOENT,
        "'%s' is no event, and no function of the targets: it may be inlined "
        "everywhere, or need symbols (--debug-dir); if its file is loaded later, write "
        "FILE:%s",
        name, name);
}

static int check(const struct capture_options *options, uint64_t found, bool is_final,
                 struct error *error)
{
    const struct chosen_events *events = chosen_events_of(options);
    int result = 0;
    for (size_t i = 0; result == 0 && i < events->count; i++)
        if (events->items[i].kind == EVENT_FUNCTION)
            result = check_event(&events->items[i], found >> i, is_final, error);
    return result;
}

bool events_plan_probes(const struct capture_options *options, struct probe_plan *plan)
{
    const struct chosen_events *events = chosen_events_of(options);
    struct probe_plan made = {"events_on_call", .find = find, .check = check};
    bool has_function = false;
    for (const struct event *event = events->items; event < events->items + events->count;
         event++) {
        vector_push(&made.words, event->file);
        vector_push(&made.words, event->function ?: "");
        if (event->file[0] == '/')
            vector_push(&made.paths, event->file);
        has_function |= event->kind == EVENT_FUNCTION;
    }
    if (has_function)
        *plan = made;
    else
        vector_deinit(&made.words);
    return has_function;
}
