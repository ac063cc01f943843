#include "runtimes/go/binary/types.h"

#include <sys/param.h>

#include "runtimes/go/binary/code.h"

enum {
    TYPE_KIND = 23,
    KIND_MASK = 31,
    TYPE_ELEMENT = 48,
    STRUCT_FIELDS = 56,
    STRUCT_FIELD_COUNT = 64,
    FIELD_SIZE = 24,
    FIELD_TYPE = 8,
    FIELD_OFFSET = 16,
    MAX_FIELDS = 256,
    MAX_SEARCHED_CODE = 4096,
};

uint64_t go_type_used_by(struct go_table *table, const struct go_function *function,
                         go_type_test *test)
{
    uint64_t size = MIN(function->end - function->entry, MAX_SEARCHED_CODE);
    for (uint64_t at = 0; at < size; at += table->quantum) {
        struct go_instruction instruction = go_decode(table->data.binary, function->entry + at);
        uint64_t type = instruction.kind == GO_INSTRUCTION_LOAD_ADDRESS ? instruction.value : 0;
        /* A plug-in reaches types through its global offset table. */
        if (instruction.kind == GO_INSTRUCTION_LOAD_POINTER)
            type = go_data_pointer(&table->data, instruction.value);
        if (type && test(&table->data, type))
            return type;
    }
    return 0;
}

enum go_kind go_type_kind(const struct go_data *data, uint64_t type)
{
    return type ? go_data_number(data, type + TYPE_KIND, 1) & KIND_MASK : 0;
}

uint64_t go_type_size(const struct go_data *data, uint64_t type)
{
    return type ? go_data_number(data, type, 8) : 0;
}

uint64_t go_type_element(struct go_data *data, uint64_t type)
{
    enum go_kind kind = go_type_kind(data, type);
    if (kind != GO_KIND_POINTER && kind != GO_KIND_SLICE && kind != GO_KIND_ARRAY)
        return 0;
    return go_data_pointer(data, type + TYPE_ELEMENT);
}

static uint64_t field_count(const struct go_data *data, uint64_t type)
{
    if (go_type_kind(data, type) != GO_KIND_STRUCT)
        return 0;
    uint64_t count = go_data_number(data, type + STRUCT_FIELD_COUNT, 8);
    return count <= MAX_FIELDS ? count : 0;
}

static uint64_t field_address(struct go_data *data, uint64_t type, uint64_t index)
{
    return go_data_pointer(data, type + STRUCT_FIELDS) + index * FIELD_SIZE;
}

/* From Go 1.9 to 1.18 offsets were doubled, which puts the last field beyond the struct's end. */
static bool has_doubled_offsets(struct go_data *data, uint64_t type)
{
    uint64_t last = field_address(data, type, field_count(data, type) - 1);
    return go_data_number(data, last + FIELD_OFFSET, 8) +
               go_type_size(data, go_data_pointer(data, last + FIELD_TYPE)) >
           go_type_size(data, type);
}

struct go_field go_type_field_at(struct go_data *data, uint64_t type, uint64_t index)
{
    if (index >= field_count(data, type))
        return (struct go_field){0};
    uint64_t field = field_address(data, type, index);
    return (struct go_field){
        go_data_pointer(data, field + FIELD_TYPE),
        go_data_number(data, field + FIELD_OFFSET, 8) >> has_doubled_offsets(data, type),
    };
}

/* A byte of flags, then the length: a varint, or before Go 1.17 two bytes, the high one first. */
static bool is_name(const struct go_data *data, uint64_t address, const char *name)
{
    struct cursor cursor = cursor_at(binary_bytes_at(data->binary, address), 1);
    uint8_t length = cursor_u8(&cursor);
    struct span text = cursor_bytes(&cursor, length ? length : cursor_u8(&cursor));
    return text.data && text.size == strlen(name) && memcmp(text.data, name, text.size) == 0;
}

struct go_field go_type_field(struct go_data *data, uint64_t type, const char *name)
{
    uint64_t count = field_count(data, type);
    for (uint64_t i = 0; i < count; i++)
        if (is_name(data, go_data_pointer(data, field_address(data, type, i)), name))
            return go_type_field_at(data, type, i);
    return (struct go_field){0};
}
