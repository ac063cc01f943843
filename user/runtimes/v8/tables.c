#include "runtimes/v8/tables.h"

#include "base/memory.h"

enum {
    WIDE_PREFIX = 0,
    EXTRA_WIDE_PREFIX = 1,
    IS_IN_NATIVE_SOURCE = 1,
};

struct v8_source_position v8_unpack_position(uint64_t packed)
{
    return (struct v8_source_position){(int32_t)(packed >> 1 & 0x3fffffff) - 1,
                                       (int32_t)(packed >> 31 & 0xffff) - 1};
}

static uint64_t read_zigzag(struct cursor *cursor)
{
    uint64_t encoded = cursor_uleb(cursor);
    return encoded >> 1 ^ -(encoded & 1);
}

struct v8_source_position v8_find_position(struct span table, bool has_flags, int64_t offset)
{
    struct cursor cursor = cursor_at(table, 0);
    int64_t reached = V8_NOWHERE; /* which is where a function is entered */
    uint64_t packed = 0;
    uint64_t found = 0;
    while (cursor_remaining(&cursor)) {
        /* Without flags, the sign says whether a statement starts here. */
        reached += (uint32_t)cursor_uleb(&cursor) >> (has_flags ? 2 : 1);
        packed += read_zigzag(&cursor);
        if (cursor.failed || reached > offset)
            break;
        if (!(packed & IS_IN_NATIVE_SOURCE))
            found = packed;
    }
    return v8_unpack_position(cursor.failed ? 0 : found);
}

static void skip_bytecode(struct cursor *bytecodes, const struct v8_bytecode_sizes *sizes)
{
    uint8_t bytecode = cursor_u8(bytecodes);
    size_t width = bytecode <= EXTRA_WIDE_PREFIX ? 1 + bytecode - WIDE_PREFIX : 0;
    if (width)
        bytecode = cursor_u8(bytecodes);
    /* A size of 0, for what is no bytecode, fails. */
    cursor_bytes(bytecodes, sizes->by_width[width][bytecode] - 1ULL);
}

bool v8_find_bytecode(struct span table, struct span bytecodes,
                      const struct v8_bytecode_sizes *sizes, uint64_t offset, int64_t *bytecode)
{
    struct cursor lengths = cursor_at(table, 0);
    struct cursor code = cursor_at(bytecodes, 0);
    uint64_t end = cursor_uleb(&lengths);
    *bytecode = V8_NOWHERE;
    while (end <= offset && !lengths.failed && !code.failed) {
        end += cursor_uleb(&lengths);
        *bytecode = (int64_t)code.position;
        skip_bytecode(&code, sizes);
    }
    return !lengths.failed && !code.failed;
}

static bool is_handled(struct span bytecodes, struct v8_handled handled, uint64_t offset)
{
    return offset < bytecodes.size && bytecodes.data[offset] >= handled.first &&
           bytecodes.data[offset] <= handled.last;
}

static bool starts_bytecode(struct span bytecodes, const struct v8_bytecode_sizes *sizes,
                            uint64_t offset)
{
    struct cursor code = cursor_at(bytecodes, 0);
    while (code.position < offset && !code.failed)
        skip_bytecode(&code, sizes);
    return code.position == offset && cursor_remaining(&code);
}

int64_t v8_find_handled(struct span bytecodes, const struct v8_bytecode_sizes *sizes,
                        struct v8_handled handled, int64_t running, int64_t saved)
{
    if (is_handled(bytecodes, handled, running) ||
        (handled.jumps && starts_bytecode(bytecodes, sizes, running)))
        return running;
    int64_t before = running - sizes->by_width[handled.width][handled.last];
    /* It moves on before it ends, and may take a short store too. What is saved has its prefix. */
    int64_t others[] = {before, before - 1, saved + !!handled.width};
    for (size_t i = 0; i < ARRAY_COUNT(others); i++)
        if (is_handled(bytecodes, handled, others[i]))
            return others[i];
    return V8_NOWHERE;
}

struct v8_safepoint v8_find_safepoint(struct span safepoints, struct v8_safepoint_format format,
                                      uint64_t offset)
{
    struct cursor cursor = cursor_at(safepoints, format.start);
    uint32_t count = cursor_u32(&cursor);
    uint32_t sizes = cursor_u32(&cursor);
    size_t registers_size = sizes >> 1 & 7;
    size_t offset_size = sizes >> 4 & 7;
    size_t index_size = sizes >> 7 & 7;
    if (!(sizes & 1) || !offset_size)
        return (struct v8_safepoint){offset, V8_NOWHERE};
    cursor = cursor_at(safepoints, format.header_size);
    for (uint32_t i = 0; i < count && !cursor.failed; i++) {
        uint64_t original = cursor_unsigned(&cursor, offset_size);
        int64_t exit = (uint32_t)cursor_unsigned(&cursor, index_size) - 1LL;
        if (cursor_unsigned(&cursor, offset_size) == offset + 1 || original == offset)
            return (struct v8_safepoint){original, exit};
        cursor_bytes(&cursor, format.extra_entry_size + registers_size);
    }
    return (struct v8_safepoint){offset, V8_NOWHERE};
}
