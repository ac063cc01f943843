#include "runtimes/v8/functions.h"

#include "base/hash.h"
#include "base/text.h"
#include "runtimes/v8/heap.h"

enum {
    MOST_BYTES = 16 << 20,
    LONGEST_SCRIPT = 32 << 20,
    CHARACTERS_PER_MILLISECOND = 8 << 10,
    MOST_LINES = 2 << 20,
};

enum {
    SHARED_DATA = 8,
    INTERPRETER_DATA_BYTECODES = 8,
    DEBUG_INFO_SCRIPT = 24,
    SCRIPT_SOURCE = 8,
    SCRIPT_NAME = 16,
    SCRIPT_LINE_OFFSET = 24,
    SCOPE_FLAGS = 8,
    SCOPE_LOCAL_COUNT = 24,
    SCOPE_REST = 32,
};

/* A scope has each part only if its flags say so, and many locals' names go in a table instead. */
enum {
    SCOPE_HAS_CLASS_VARIABLE = 1 << 10,
    SCOPE_HAS_NAME = 3 << 12,
    SCOPE_HAS_INFERRED_NAME = 1 << 14,
    SCOPE_TYPE_MASK = 15,
    SCOPE_NAMES_LIMIT = 75,
};

struct line_start {
    uint32_t offset;
};

struct script {
    char *name;
    int32_t first_line;
    VECTOR(struct line_start) lines; /* none if the source could not be read */
    /* While it is being read. */
    uint32_t length;
    uint16_t last_unit;
};

struct function {
    char *name;
    const struct script *script;
    int32_t start;
};

void v8_forget_functions(struct v8_engine *engine)
{
    table_for_each(entry, &engine->functions) {
        free(((struct function *)entry->pointer)->name);
        free(entry->pointer);
    }
    table_for_each(entry, &engine->scripts) {
        struct script *script = entry->pointer;
        free(script->name);
        vector_deinit(&script->lines);
        free(script);
    }
    table_deinit(&engine->functions);
    table_deinit(&engine->scripts);
    table_deinit(&engine->owners);
    engine->function_bytes = 0;
}

void v8_limit_functions(struct v8_engine *engine)
{
    if (engine->function_bytes + engine->owners.capacity * sizeof(struct table_entry) > MOST_BYTES)
        v8_forget_functions(engine);
}

uint32_t v8_identity_of(const struct v8_engine *engine, uint64_t shared)
{
    return v8_identify(
        &(struct v8_walker){&engine->vm, engine->memory, .memo = &(struct v8_memo){0}}, shared);
}

uint64_t v8_bytecodes_in(const struct v8_engine *engine, uint64_t data)
{
    if (v8_is_a(engine, data, V8_CODE_TYPE))
        data = v8_field(engine, data, engine->release->code_data);
    if (v8_is_a(engine, data, V8_INTERPRETER_DATA_TYPE))
        data = v8_field(engine, data, INTERPRETER_DATA_BYTECODES);
    return v8_is_a(engine, data, V8_BYTECODE_TYPE) ? data : 0;
}

uint64_t v8_bytecodes_of(const struct v8_engine *engine, uint64_t shared)
{
    return v8_bytecodes_in(engine, v8_field(engine, shared, SHARED_DATA));
}

int32_t v8_builtin_number_of(const struct v8_engine *engine, uint64_t shared)
{
    uint64_t data = v8_field(engine, shared, engine->release->shared_scope - sizeof(uint64_t));
    return v8_is_a(engine, shared, V8_SHARED_TYPE) && !(data & 1) ? (int32_t)(data >> 32)
                                                                  : V8_NOWHERE;
}

static void note_lines(const uint16_t *units, size_t count, void *context)
{
    struct script *script = context;
    for (size_t i = 0; i < count; i++) {
        uint16_t unit = units[i];
        uint32_t next = ++script->length;
        if (TAKE(script->last_unit, unit) == '\r' && unit == '\n')
            script->lines.items[script->lines.count - 1].offset = next;
        else if ((unit == '\n' || unit == '\r' || (unit | 1) == 0x2029) &&
                 script->lines.count <= MOST_LINES)
            vector_push(&script->lines, {next});
    }
}

/* V8 works out where lines end only when it needs that itself. */
static void read_lines(struct v8_engine *engine, uint64_t source, struct script *script)
{
    if (v8_string_length(engine, source) > LONGEST_SCRIPT ||
        !allowance_remains(&engine->source_characters, LONGEST_SCRIPT, CHARACTERS_PER_MILLISECOND))
        return;
    vector_push(&script->lines, {0});
    if (!v8_visit_string(engine, source, LONGEST_SCRIPT, note_lines, script) ||
        script->lines.count > MOST_LINES)
        vector_deinit(&script->lines);
    engine->source_characters.left -= script->length;
}

/* A module's name is a URL, and people and their tools want the path. */
static char *read_script_name(const struct v8_engine *engine, uint64_t object)
{
    static const char scheme[] = "file://";
    char *name = v8_string(engine, v8_field(engine, object, SCRIPT_NAME)) ?: must_format("%s", "");
    if (!starts_with(name, scheme))
        return name;
    char *path = name;
    for (const char *url = name + strlen(scheme); *url; url++) {
        char digits[3] = {0};
        bool is_escape = *url == '%' && strspn(url + 1, "0123456789ABCDEFabcdef") >= 2;
        if (is_escape)
            memcpy(digits, url + 1, 2);
        *path++ = (char)(is_escape ? strtol(digits, NULL, 16) : *url);
        url += is_escape ? 2 : 0;
    }
    *path = '\0';
    return name;
}

static const struct script *find_script(struct v8_engine *engine, uint64_t object)
{
    if (v8_is_a(engine, object, V8_DEBUG_INFO_TYPE))
        object = v8_field(engine, object, DEBUG_INFO_SCRIPT);
    if (!v8_is_a(engine, object, V8_SCRIPT_TYPE))
        return NULL;
    uint64_t key = hash_combine(mix(1, object), v8_field(engine, object, V8_SCRIPT_ID_OFFSET));
    struct script *script = table_get_pointer(&engine->scripts, key);
    if (script)
        return script;
    /* Without its source it is dead, and its functions' names may be those of later ones. */
    uint64_t source = v8_field(engine, object, SCRIPT_SOURCE);
    if (!v8_visit_string(engine, source, LONGEST_SCRIPT, NULL, NULL) &&
        !v8_is_a(engine, source, V8_ODDBALL_TYPE))
        return NULL;
    script = must_calloc(1, sizeof(*script));
    script->name = read_script_name(engine, object);
    script->first_line = v8_integer(engine, object, SCRIPT_LINE_OFFSET);
    read_lines(engine, source, script);
    engine->function_bytes += 2 * sizeof(*script) + strlen(script->name) +
                              script->lines.capacity * sizeof(*script->lines.items);
    return table_insert(&engine->scripts, key)->pointer = script;
}

static uint32_t line_at(const struct script *script, int32_t offset)
{
    if (offset < 0 || !script->lines.count || (uint32_t)offset > script->length)
        return 0;
    int64_t line =
        (int64_t)vector_count_up_to(&script->lines, offset, (uint32_t)offset) + script->first_line;
    return line > 0 ? line : 0;
}

/* Where the parts after a scope's locals start. */
static uint64_t skip_locals(const struct v8_engine *engine, uint64_t scope, uint32_t flags)
{
    const struct v8_release *release = engine->release;
    uint32_t module_type = release->scope_has_positions_first ? 5 : 3;
    uint64_t locals = (uint32_t)v8_integer(engine, scope, SCOPE_LOCAL_COUNT);
    uint64_t words = (locals < SCOPE_NAMES_LIMIT ? locals : 1) + locals;
    words += release->scope_has_positions_first ? 2 : 0;
    words +=
        release->scope_counts_module_variables_first && (flags & SCOPE_TYPE_MASK) == module_type;
    words += !!(flags & SCOPE_HAS_CLASS_VARIABLE);
    return SCOPE_REST + words * sizeof(uint64_t);
}

/* False if it has a name that cannot be read. Where it has none, it has something else. */
static bool read_name(const struct v8_engine *engine, uint64_t string, char **name)
{
    if (*name || !v8_is_reference(string))
        return true;
    *name = v8_string(engine, string);
    if (!*name)
        return v8_type(engine, string) != ~0U && v8_type(engine, string) >= V8_STRING_TYPE_LIMIT;
    if (!**name)
        free(TAKE(*name, NULL));
    return true;
}

static bool read_scope(const struct v8_engine *engine, uint64_t scope, struct function *function)
{
    if (!v8_is_a(engine, scope, V8_SCOPE_TYPE))
        return false;
    bool is_recent = engine->release->scope_has_positions_first;
    uint32_t flags = v8_field(engine, scope, SCOPE_FLAGS) >> (is_recent ? 0 : 32);
    uint64_t next = skip_locals(engine, scope, flags);
    bool is_read = true;
    if (flags & SCOPE_HAS_NAME) {
        is_read &= read_name(engine, v8_field(engine, scope, next), &function->name);
        next += 2 * sizeof(uint64_t);
    }
    if (flags & SCOPE_HAS_INFERRED_NAME) {
        is_read &= read_name(engine, v8_field(engine, scope, next), &function->name);
        next += sizeof(uint64_t);
    }
    function->start = v8_integer(engine, scope, is_recent ? SCOPE_REST : next);
    return is_read;
}

/* A dead function's record can outlast its other parts, whose places the next function takes. */
static bool is_intact(const struct v8_engine *engine, uint64_t shared)
{
    uint64_t bytecodes = v8_bytecodes_of(engine, shared);
    uint64_t positions = v8_field(engine, bytecodes, engine->release->bytecode_positions);
    /* V8 may leave that table to be made when it is wanted. Node.js does not let it. */
    return v8_holds_bytes(engine, positions) || v8_is_a(engine, positions, V8_ODDBALL_TYPE);
}

static const struct function *find_function(struct v8_engine *engine, uint64_t shared)
{
    const struct v8_release *release = engine->release;
    uint64_t key = hash_combine(mix(1, shared), v8_identity_of(engine, shared));
    struct function *function = table_get_pointer(&engine->functions, key);
    if (function || !v8_is_a(engine, shared, V8_SHARED_TYPE))
        return function;
    if (!is_intact(engine, shared))
        return NULL;
    struct function found = {
        .script = find_script(engine, v8_field(engine, shared, release->shared_script))};
    if (!found.script ||
        !read_scope(engine, v8_field(engine, shared, release->shared_scope), &found)) {
        free(found.name);
        return NULL;
    }
    function = must_calloc(1, sizeof(*function));
    *function = found;
    engine->function_bytes += 4 * sizeof(*function) + strlen(found.name ?: "");
    return table_insert(&engine->functions, key)->pointer = function;
}

bool v8_add_call(struct v8_engine *engine, uint64_t shared, int32_t offset, symbol_frames *calls)
{
    const struct function *function = find_function(engine, shared);
    if (!function)
        return false;
    vector_push(calls, {.name = function->name ?: "(anonymous)",
                        .system_name = "",
                        .file = function->script->name,
                        .line = line_at(function->script, offset),
                        .start_line = line_at(function->script, function->start)});
    return true;
}
