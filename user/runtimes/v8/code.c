#include "runtimes/v8/code.h"

#include <sys/param.h>

#include "runtimes/v8/functions.h"
#include "runtimes/v8/heap.h"
#include "runtimes/v8/leaves.h"
#include "runtimes/v8/translations.h"

enum {
    CODE_KIND_MASK = 15,
    STREAM_CODE = 8,
    CODE_START = 40,
    WRAPPER_SHARED = 8,
    MOST_EXITS = 16384,
    INLINING_SIZE = 16,
    LONGEST_SAFEPOINTS = 256 << 10,
};

/* In deoptimization data, a row for each exit follows the shared record at some distance. */
enum {
    EXITS_AFTER_SHARED = 5,
    EXIT_TRANSLATION = 1,
    EXIT_OFFSET = 2,
    EXIT_WORDS = 3,
};

/* V8 10 keeps the instructions in the code object, and later releases in a stream of their own. */
static bool read_header(const struct v8_engine *engine, uint64_t header, struct v8_code *code)
{
    const __u64 *constants = engine->facts.constants;
    bool has_stream = constants[V8_STREAM_TYPE];
    if (!v8_is_a(engine, header + 1, has_stream ? V8_STREAM_TYPE : V8_CODE_TYPE))
        return false;
    code->object = has_stream ? v8_field(engine, header + 1, STREAM_CODE) : header + 1;
    code->start = has_stream ? v8_field(engine, code->object, CODE_START)
                             : header + constants[V8_INLINE_CODE_HEADER_SIZE];
    code->size = (uint32_t)v8_field(engine, code->object, engine->release->code_size);
    uint64_t kind = v8_field(engine, code->object, engine->release->code_flags) & CODE_KIND_MASK;
    uint64_t tier = kind - constants[V8_BASELINE_KIND];
    code->kind = tier <= V8_TURBOFAN_CODE - V8_SPARKPLUG_CODE ? V8_SPARKPLUG_CODE + tier
                 : kind == engine->release->regexp_kind       ? V8_REGEXP_CODE
                                                              : V8_STUB_CODE;
    return !has_stream || code->start == header + constants[V8_STREAM_HEADER_SIZE];
}

bool v8_find_code(const struct v8_engine *engine, uint64_t address, uint64_t reach,
                  struct v8_code *code)
{
    uint64_t words[TARGET_PAGE_SIZE / 8];
    for (uint64_t end = address & ~7ULL; address - end < reach;) {
        uint64_t start = (end - 1) - (end - 1) % TARGET_PAGE_SIZE;
        if (!target_memory_peek(engine->memory, start, words, end - start))
            return false;
        for (size_t i = (end - start) / 8; i-- > 0;)
            if (v8_is_reference(words[i]) && words[i] >> 16 && (start + i * 8) % 16 == 0 &&
                read_header(engine, start + i * 8, code))
                return address - code->start < code->size;
        end = start;
    }
    return false;
}

static uint64_t data_of(const struct v8_engine *engine, const struct v8_code *code)
{
    return v8_field(engine, code->object, engine->release->code_data);
}

static struct span read_positions(const struct v8_engine *engine, const struct v8_code *code,
                                  byte_vector *copy)
{
    return v8_bytes(engine, v8_field(engine, code->object, engine->release->code_data + 8),
                    V8_ARRAY_DATA, copy);
}

uint64_t v8_optimized_function(const struct v8_engine *engine, const struct v8_code *code)
{
    uint64_t shared = v8_element(engine, data_of(engine, code), engine->release->shared_index);
    return v8_is_a(engine, shared, V8_SHARED_TYPE) ? shared
                                                   : v8_field(engine, shared, WRAPPER_SHARED);
}

static int32_t find_in_bytecodes(const struct v8_engine *engine, uint64_t bytecodes, int64_t offset)
{
    AUTO_VECTOR byte_vector copy = {0};
    uint64_t table = v8_field(engine, bytecodes, engine->release->bytecode_positions);
    if (offset >= v8_integer(engine, bytecodes, V8_ARRAY_LENGTH))
        return V8_NOWHERE;
    return v8_find_position(v8_bytes(engine, table, V8_ARRAY_DATA, &copy),
                            engine->release->positions_have_flags, offset)
        .offset;
}

/* A frame's offset counts from the reference. */
static int64_t from_first_bytecode(const struct v8_engine *engine, uint32_t offset)
{
    return offset + 1LL - (uint32_t)engine->facts.constants[V8_BYTECODE_HEADER_SIZE];
}

bool v8_add_interpreted_call(struct v8_engine *engine, uint64_t shared, uint32_t offset,
                             symbol_frames *calls)
{
    return v8_add_call(engine, shared,
                       find_in_bytecodes(engine, v8_bytecodes_of(engine, shared),
                                         from_first_bytecode(engine, offset)),
                       calls);
}

bool v8_add_handled_call(struct v8_engine *engine, uint64_t shared, struct v8_handled handled,
                         uint32_t running, uint32_t saved, symbol_frames *calls)
{
    uint64_t bytecodes = v8_bytecodes_of(engine, shared);
    AUTO_VECTOR byte_vector copy = {0};
    int64_t bytecode = v8_find_handled(
        v8_bytes(engine, bytecodes, engine->facts.constants[V8_BYTECODE_HEADER_SIZE], &copy),
        &engine->bytecode_sizes, handled, from_first_bytecode(engine, running),
        from_first_bytecode(engine, saved));
    return v8_add_call(engine, shared,
                       bytecode < 0 ? V8_NOWHERE : find_in_bytecodes(engine, bytecodes, bytecode),
                       calls);
}

bool v8_is_in_baseline_prologue(const struct v8_engine *engine, const struct v8_code *code,
                                uint64_t address)
{
    AUTO_VECTOR byte_vector copy = {0};
    struct cursor lengths = cursor_at(read_positions(engine, code, &copy), 0);
    return address - code->start < cursor_uleb(&lengths);
}

bool v8_add_baseline_call(struct v8_engine *engine, const struct v8_code *code, uint64_t shared,
                          uint64_t address, symbol_frames *calls)
{
    uint64_t bytecodes = v8_bytecodes_in(engine, code->object);
    if (!bytecodes || bytecodes != v8_bytecodes_of(engine, shared))
        return false;
    AUTO_VECTOR byte_vector table = {0};
    AUTO_VECTOR byte_vector copy = {0};
    int64_t bytecode;
    bool is_found = v8_find_bytecode(
        read_positions(engine, code, &table),
        v8_bytes(engine, bytecodes, engine->facts.constants[V8_BYTECODE_HEADER_SIZE], &copy),
        &engine->bytecode_sizes, address - code->start, &bytecode);
    return v8_add_call(engine, shared,
                       is_found ? find_in_bytecodes(engine, bytecodes, bytecode) : V8_NOWHERE,
                       calls);
}

static uint32_t exits_start(const struct v8_engine *engine, const struct v8_code *code)
{
    return v8_element(engine, data_of(engine, code), engine->release->shared_index + 2) >> 32;
}

static uint32_t exit_field(const struct v8_engine *engine, uint64_t data, int64_t exit, int field)
{
    uint64_t row = engine->release->shared_index + EXITS_AFTER_SHARED + EXIT_WORDS * exit;
    return v8_element(engine, data, row + field) >> 32;
}

/* The safepoints come first among the tables that follow the instructions. */
static struct v8_safepoint find_safepoint(const struct v8_engine *engine,
                                          const struct v8_code *code, uint64_t offset)
{
    const struct v8_release *release = engine->release;
    bool is_maglev = code->kind == V8_MAGLEV_CODE;
    if (offset < exits_start(engine, code) && !is_maglev)
        return (struct v8_safepoint){offset, V8_NOWHERE};
    AUTO_VECTOR byte_vector tables = {0};
    uint32_t size = v8_field(engine, code->object, release->code_size + sizeof(uint32_t));
    vector_resize(&tables, MIN(size, LONGEST_SAFEPOINTS));
    target_memory_peek(engine->memory, code->start + code->size, tables.items, tables.count);
    struct v8_safepoint_format format = {
        release->safepoints_start,
        is_maglev ? release->maglev_safepoints_header : release->safepoints_start + 8U, is_maglev};
    return v8_find_safepoint((struct span){tables.items, tables.count}, format, offset);
}

/* The exit of the first call or check that a leaf is coming to, or V8_NOWHERE. */
static int64_t find_next_exit(const struct v8_engine *engine, const struct v8_code *code,
                              uint64_t address)
{
    AUTO_VECTOR u64_vector stops = {0};
    uint64_t data = data_of(engine, code);
    uint32_t exits = exits_start(engine, code);
    v8_list_stops(engine, address, code->start, exits, &stops);
    vector_for_each(stop, &stops) {
        uint64_t offset = *stop - code->start;
        if (offset >= exits) {
            int64_t exit = 0;
            while (exit < MOST_EXITS &&
                   exit_field(engine, data, exit, EXIT_OFFSET) - 1 < offset - 1)
                exit++;
            return exit_field(engine, data, exit, EXIT_OFFSET) == offset ? exit : V8_NOWHERE;
        }
        struct v8_safepoint call = find_safepoint(engine, code, offset);
        if (call.exit != V8_NOWHERE)
            return call.exit;
    }
    return V8_NOWHERE;
}

/*
 * Maglev's table has the loop's position for all of an innermost loop, and in V8 13 it is empty.
 * What a call keeps for deoptimizing is exact.
 */
static bool add_translated_calls(struct v8_engine *engine, uint64_t data, int64_t exit,
                                 uint64_t shared, symbol_frames *calls)
{
    const struct v8_release *release = engine->release;
    AUTO_VECTOR byte_vector copy = {0};
    struct v8_translated_frame frames[V8_DEEPEST_INLINING];
    size_t count = v8_translate(v8_bytes(engine, v8_element(engine, data, 0), V8_ARRAY_DATA, &copy),
                                exit_field(engine, data, exit, EXIT_TRANSLATION), frames);
    uint64_t literals = v8_element(engine, data, release->literals_index);
    bool is_found = count && v8_element(engine, literals, frames[0].literal) == shared;
    while (is_found && count--) {
        uint64_t callee = v8_element(engine, literals, frames[count].literal);
        int32_t position =
            find_in_bytecodes(engine, v8_bytecodes_of(engine, callee), frames[count].bytecode);
        is_found = v8_add_call(engine, callee, position, calls);
    }
    return is_found;
}

bool v8_add_optimized_calls(struct v8_engine *engine, const struct v8_code *code, uint64_t shared,
                            uint64_t address, bool is_leaf, symbol_frames *calls)
{
    const struct v8_release *release = engine->release;
    AUTO_VECTOR byte_vector copy = {0};
    struct v8_safepoint call = {address - code->start + 1, V8_NOWHERE};
    if (!is_leaf)
        call = find_safepoint(engine, code, call.offset);
    uint64_t data = data_of(engine, code);
    struct span table = read_positions(engine, code, &copy);
    if (code->kind == V8_MAGLEV_CODE && release->has_known_translations) {
        if (call.exit == V8_NOWHERE && !table.size)
            call.exit = find_next_exit(engine, code, address + !is_leaf);
        if (call.exit != V8_NOWHERE)
            return add_translated_calls(engine, data, call.exit, shared, calls);
    }
    if (!table.data)
        return false;
    struct v8_source_position position =
        v8_find_position(table, release->positions_have_flags, (int64_t)call.offset - 1);

    uint64_t literals = v8_element(engine, data, release->literals_index);
    struct span inlinings =
        position.inlining == V8_NOWHERE
            ? (struct span){0}
            : v8_bytes(engine, v8_element(engine, data, release->shared_index + 1), V8_ARRAY_DATA,
                       &copy);
    while (position.inlining != V8_NOWHERE) {
        struct cursor inlining = cursor_at(inlinings, (uint64_t)position.inlining * INLINING_SIZE);
        uint64_t site = cursor_u64(&inlining);
        int32_t literal = (int32_t)cursor_u32(&inlining);
        uint64_t callee = literal == V8_NOWHERE ? shared : v8_element(engine, literals, literal);
        if (inlining.failed || calls->count == V8_DEEPEST_INLINING ||
            !v8_add_call(engine, callee, position.offset, calls))
            return false;
        position = v8_unpack_position(site);
    }
    return v8_add_call(engine, shared, position.offset, calls);
}
