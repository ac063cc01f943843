#include "runtimes/v8/heap.h"

#include <sys/param.h>

#include "base/text.h"

enum {
    LONGEST_ARRAY = 4 << 20,
    LONGEST_NAME = 1024,
    LONGEST_OWN_SCRIPT = 2 << 20,
    MOST_STRING_PIECES = 256,
    WEAK_BIT = 2,
};

/* A string's type says how it is kept. */
enum {
    STRING_FORM_MASK = 7,
    STRING_IS_FLAT = 0,
    STRING_IS_PAIR = 1,
    STRING_IS_EXTERNAL = 2,
    STRING_IS_SLICE = 3,
    STRING_IS_ALIAS = 5,
    STRING_HAS_BYTES = 8,
    STRING_HIDES_DATA = 16,
};

enum {
    STRING_LENGTH = 12,
    STRING_FIRST = 16,
    STRING_SECOND = 24,
};

uint32_t v8_type(const struct v8_engine *engine, uint64_t object)
{
    return v8_type_of(&(struct v8_walker){.memory = engine->memory}, object);
}

uint64_t v8_element(const struct v8_engine *engine, uint64_t array, uint64_t index)
{
    if (index >= (uint32_t)v8_integer(engine, array, V8_ARRAY_LENGTH))
        return 0;
    uint64_t element = v8_field(engine, array, V8_ARRAY_DATA + index * sizeof(uint64_t));
    return element & 1 ? element & ~(uint64_t)WEAK_BIT : element;
}

bool v8_holds_bytes(const struct v8_engine *engine, uint64_t array)
{
    const __u64 *constants = engine->facts.constants;
    uint32_t type = v8_type(engine, array);
    return type >= V8_STRING_TYPE_LIMIT &&
           (type == constants[V8_BYTES_TYPE] || type == constants[V8_TRUSTED_BYTES_TYPE] ||
            type == constants[V8_BYTECODE_TYPE]);
}

struct span v8_bytes(const struct v8_engine *engine, uint64_t array, uint64_t header_size,
                     byte_vector *copy)
{
    uint32_t length = v8_integer(engine, array, V8_ARRAY_LENGTH);
    if (!v8_holds_bytes(engine, array) || length > LONGEST_ARRAY)
        return (struct span){0};
    vector_resize(copy, length);
    bool is_read = target_memory_peek(engine->memory, array - 1 + header_size, copy->items, length);
    return is_read ? (struct span){copy->items, length} : (struct span){0};
}

struct string_reader {
    const struct v8_engine *engine;
    v8_text_visitor *visit;
    void *context;
    size_t pieces_left;
};

static bool visit_characters(const struct string_reader *reader, uint64_t address, size_t width,
                             size_t count)
{
    uint16_t units[TARGET_PAGE_SIZE];
    uint8_t bytes[ARRAY_COUNT(units)];
    struct target_memory *memory = reader->engine->memory;
    for (size_t done = 0, part; done < count; done += part) {
        part = MIN(count - done, ARRAY_COUNT(units));
        /* A script can be larger than all the pages that are kept. */
        if (done && done % (64 * ARRAY_COUNT(units)) == 0)
            target_memory_deinit(memory);
        /* Only those in the binary may be untouched, and such pages are slow to read. */
        if (!(count > LONGEST_OWN_SCRIPT ? target_memory_peek : target_memory_read)(
                memory, address + done * width, width == 1 ? bytes : (void *)units, part * width))
            return false;
        for (size_t i = 0; width == 1 && i < part; i++)
            units[i] = bytes[i];
        reader->visit(units, part, reader->context);
    }
    return true;
}

uint32_t v8_string_length(const struct v8_engine *engine, uint64_t string)
{
    return v8_field(engine, string, STRING_LENGTH);
}

/* NOLINTNEXTLINE(misc-no-recursion): the number of pieces bounds it */
static bool visit_part(struct string_reader *reader, uint64_t string, size_t start, size_t count)
{
    const struct v8_engine *engine = reader->engine;
    uint32_t type = v8_type(engine, string);
    if (type >= V8_STRING_TYPE_LIMIT || start + count > v8_string_length(engine, string) ||
        !reader->pieces_left)
        return false;
    reader->pieces_left--;
    size_t width = type & STRING_HAS_BYTES ? 1 : 2;
    uint64_t first = v8_field(engine, string, STRING_FIRST);
    uint64_t second = v8_field(engine, string, STRING_SECOND);
    switch (type & STRING_FORM_MASK) {
    case STRING_IS_FLAT:
        return !reader->visit ||
               visit_characters(reader, string - 1 + STRING_FIRST + start * width, width, count);
    case STRING_IS_EXTERNAL:
        return !reader->visit || (!(type & STRING_HIDES_DATA) &&
                                  visit_characters(reader, second + start * width, width, count));
    case STRING_IS_SLICE:
        return visit_part(reader, first, start + (second >> 32), count);
    case STRING_IS_ALIAS:
        return visit_part(reader, first, start, count);
    case STRING_IS_PAIR: {
        size_t split = v8_string_length(engine, first);
        size_t left = start < split ? MIN(count, split - start) : 0;
        return (!left || visit_part(reader, first, start, left)) &&
               (left == count || visit_part(reader, second, start + left - split, count - left));
    }
    default:
        return false;
    }
}

bool v8_visit_string(const struct v8_engine *engine, uint64_t string, size_t limit,
                     v8_text_visitor *visit, void *context)
{
    struct string_reader reader = {engine, visit, context, MOST_STRING_PIECES};
    return visit_part(&reader, string, 0, MIN(limit, v8_string_length(engine, string)));
}

static void append_units(const uint16_t *units, size_t count, void *bytes)
{
    vector_append((byte_vector *)bytes, units, count * sizeof(*units));
}

char *v8_string(const struct v8_engine *engine, uint64_t string)
{
    static const uint16_t byte_order_mark = 0xfeff;
    AUTO_VECTOR byte_vector units = {0};
    AUTO_VECTOR byte_vector converted = {0};
    append_units(&byte_order_mark, 1, &units);
    if (!v8_visit_string(engine, string, LONGEST_NAME, append_units, &units))
        return NULL;
    struct span text = text_as_utf8((struct span){units.items, units.count}, &converted);
    text = span_from(text, strlen("\ufeff"));
    return must_format("%.*s", (int)text.size, text.data);
}
