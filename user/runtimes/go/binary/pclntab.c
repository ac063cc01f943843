#include "runtimes/go/binary/pclntab.h"

#include <errno.h>
#include <sys/param.h>

enum {
    MAX_STRING = 64 << 10,     /* names of generic functions do reach tens of KB */
    MAX_VALUE_BYTES = 4 << 20, /* of one function's table */
    CHECKED_FUNCTIONS = 64,
    WORK_FOR_A_RECORD = 8,
    NAME_BYTES_FOR_ONE_WORK = 32,
    MODULE_FIRST_PC = 160,
    MODULE_END_PC = 168,
    MODULE_TEXT = 176,
};

static size_t index_word_size(const struct go_table *table)
{
    return table->format >= GO_FORMAT_1_18 ? 4 : 8;
}

static uint64_t read_entry(struct go_table *table, struct cursor *cursor, uint64_t base_address)
{
    if (table->format >= GO_FORMAT_1_18)
        return table->text + cursor_u32(cursor);
    uint64_t address = base_address + cursor->position;
    return go_data_relocate(&table->data, address, cursor_u64(cursor));
}

static uint64_t entry_of(struct go_table *table, uint32_t index)
{
    struct cursor cursor = cursor_at(table->index, 2 * index_word_size(table) * index);
    return read_entry(table, &cursor, table->index_address);
}

const char *go_table_string(struct span strings, uint64_t offset)
{
    struct span rest = span_from(strings, offset);
    if (!rest.data || !memchr(rest.data, '\0', MIN(rest.size, MAX_STRING)))
        return NULL;
    return (const char *)rest.data;
}

/* The part of a record after its entry. */
static void read_record(const struct go_table *table, struct cursor *cursor,
                        struct go_function *function)
{
    function->name = go_table_string(table->names, cursor_u32(cursor));
    cursor_bytes(cursor, 8); /* the size of the arguments, and where deferreturn is called */
    function->frame_sizes = cursor_u32(cursor);
    function->files = cursor_u32(cursor);
    function->lines = cursor_u32(cursor);
    function->table_count = cursor_u32(cursor);
    function->unit = table->format >= GO_FORMAT_1_16 ? cursor_u32(cursor) : 0;
    function->start_line = table->format >= GO_FORMAT_1_20 ? cursor_u32(cursor) : 0;
    uint32_t last = cursor_u32(cursor);
    function->id = table->has_funcid ? last : 0;
    function->flags = table->has_funcid ? last >> 8 : 0;
    function->data_count = table->has_funcid ? last >> 24 : last;
    function->tail = cursor->position;
}

bool go_table_function(struct go_table *table, uint32_t index, struct go_function *function)
{
    if (index >= table->function_count)
        return false;
    size_t word = index_word_size(table);
    struct cursor cursor = cursor_at(table->index, 2 * word * index);
    function->entry = read_entry(table, &cursor, table->index_address);
    struct cursor record = cursor_at(table->records, cursor_unsigned(&cursor, word));
    function->end = read_entry(table, &cursor, table->index_address);
    uint64_t repeated_entry = read_entry(table, &record, table->records_address);
    read_record(table, &record, function);
    size_t name_size = function->name ? strlen(function->name) : MAX_STRING;
    table->work += WORK_FOR_A_RECORD + name_size / NAME_BYTES_FOR_ONE_WORK;
    return !record.failed && function->name && repeated_entry == function->entry &&
           function->entry <= function->end && function->end <= table->end;
}

uint32_t go_table_index_from(struct go_table *table, uint64_t address)
{
    return SEARCH_FIRST_NOT(i, 0, table->function_count, entry_of(table, i + 1) <= address);
}

bool go_table_function_at(struct go_table *table, uint64_t address, struct go_function *function)
{
    return address >= table->start && address < table->end &&
           go_table_function(table, go_table_index_from(table, address), function) &&
           address >= function->entry && address < function->end;
}

bool go_table_find(struct go_table *table, const char *name, uint32_t *index, uint32_t limit,
                   struct go_function *function)
{
    uint64_t start = table->work;
    while (*index < MIN(limit, table->function_count) && go_table_may_go_on(table, start))
        if (go_table_function(table, (*index)++, function) && strcmp(function->name, name) == 0)
            return true;
    return false;
}

struct go_values go_values_begin(struct go_table *table, const struct go_function *function,
                                 uint32_t values)
{
    struct span bytes = values ? span_from(table->values, values) : (struct span){0};
    return (struct go_values){
        .cursor = cursor_at(span_slice(bytes, 0, MIN(bytes.size, MAX_VALUE_BYTES)), 0),
        .work = &table->work,
        .end = function->entry,
        .limit = function->end,
        .value = -1,
        .quantum = table->quantum,
    };
}

bool go_values_next(struct go_values *values)
{
    while (values->end < values->limit) {
        size_t start = values->cursor.position;
        uint32_t zigzag = cursor_uleb(&values->cursor);
        if (zigzag == 0 && values->has_started)
            break;
        uint64_t length = (uint64_t)(uint32_t)cursor_uleb(&values->cursor) * values->quantum;
        if (values->cursor.failed)
            break;
        *values->work += values->cursor.position - start;
        values->has_started = true;
        values->value = (int32_t)((uint32_t)values->value + ((zigzag >> 1) ^ -(zigzag & 1)));
        values->start = values->end;
        values->end += MIN(length, values->limit - values->end);
        if (length)
            return true;
    }
    values->limit = values->end;
    return false;
}

int32_t go_value_at(struct go_table *table, const struct go_function *function, uint32_t values,
                    uint64_t address)
{
    struct go_values reader = go_values_begin(table, function, values);
    while (go_values_next(&reader))
        if (address < reader.end)
            return reader.value;
    return -1;
}

/* Before Go 1.16 the table is in one piece, and every offset counts from its start. */
static void read_single_part(struct go_table *table, struct span bytes, uint64_t address)
{
    table->records = table->names = table->files = table->values = bytes;
    table->records_address = address;
    table->index = span_from(bytes, 16);
    table->index_address = address + 16;
    struct cursor cursor = cursor_at(table->index, 16ULL * table->function_count + 8);
    struct span units = span_from(bytes, cursor_u32(&cursor));
    cursor = cursor_at(units, 0);
    table->units = span_slice(units, 0, 4ULL * cursor_u32(&cursor));
}

static void read_parts(struct go_table *table, struct span bytes, uint64_t address)
{
    struct cursor cursor = cursor_at(bytes, table->format == GO_FORMAT_1_16 ? 24 : 32);
    struct span *parts[] = {&table->names, &table->units, &table->files, &table->values};
    uint64_t start = cursor_u64(&cursor);
    for (size_t i = 0; i < ARRAY_COUNT(parts); i++) {
        uint64_t end = cursor_u64(&cursor);
        *parts[i] = span_slice(bytes, start, end - start);
        start = end;
    }
    table->index = table->records = span_from(bytes, start);
    table->index_address = table->records_address = address + start;
}

/* Go 1.12 cut the count of a record's data to its last byte, which until then was always zero. */
static bool has_funcid(struct go_table *table)
{
    struct go_function function;
    table->has_funcid = true;
    for (uint32_t i = 0; table->format == GO_FORMAT_1_2 && i < GO_RUNTIME_FUNCTIONS; i++)
        if (go_table_function(table, i, &function) && function.data_count)
            return true;
    return table->format != GO_FORMAT_1_2;
}

static bool agrees_with_module(struct go_table *table)
{
    return go_data_pointer(&table->data, table->module + MODULE_FIRST_PC) == table->start &&
           go_data_pointer(&table->data, table->module + MODULE_END_PC) == table->end;
}

/* In another layout than the one assumed, lines and frame sizes would not end together. */
static bool has_sound_records(struct go_table *table)
{
    unsigned sound = 0;
    unsigned unsound = 0;
    /* C that Go's linker placed comes first, and has no tables. */
    uint32_t limit = MIN(table->function_count, GO_RUNTIME_FUNCTIONS);
    uint64_t start = table->work;
    for (uint32_t i = 0; i < limit && sound + unsound < CHECKED_FUNCTIONS; i++) {
        if (!go_table_may_go_on(table, start))
            return false;
        struct go_function function;
        if (!go_table_function(table, i, &function)) {
            unsound++;
        } else if (function.frame_sizes) {
            struct go_values sizes = go_values_begin(table, &function, function.frame_sizes);
            struct go_values lines = go_values_begin(table, &function, function.lines);
            bool starts_empty = go_values_next(&sizes) && sizes.value == 0;
            while (go_values_next(&sizes) || go_values_next(&lines))
                continue;
            *(starts_empty && sizes.end == lines.end ? &sound : &unsound) += 1;
        }
    }
    return sound > 4 * unsound;
}

static bool read_table(struct go_table *table)
{
    uint64_t address = go_find_table(&table->data);
    table->format = address ? go_format_at(&table->data, address) : GO_FORMAT_UNKNOWN;
    if (table->format == GO_FORMAT_UNKNOWN)
        return false;
    struct span bytes = binary_bytes_at(table->data.binary, address);
    table->quantum = go_data_number(&table->data, address + 6, 1);
    table->function_count = go_data_number(&table->data, address + 8, 4);
    if (table->format == GO_FORMAT_1_2)
        read_single_part(table, bytes, address);
    else
        read_parts(table, bytes, address);
    if (table->index.size / (2 * index_word_size(table)) <= table->function_count)
        return false;

    if (table->format >= GO_FORMAT_1_18) {
        table->module = go_find_module(&table->data, address);
        table->text = go_data_pointer(&table->data, table->module + MODULE_TEXT);
    }
    table->start = entry_of(table, 0);
    table->end = entry_of(table, table->function_count);
    if (table->format >= GO_FORMAT_1_18 && (!table->module || !agrees_with_module(table)))
        return false;
    table->has_funcid = has_funcid(table);
    return has_sound_records(table);
}

int go_table_init(struct go_table *table, struct binary *binary)
{
    *table = (struct go_table){0};
    if (!go_is_present(binary))
        return -ENOENT;
    go_data_init(&table->data, binary);
    if (read_table(table))
        return 0;
    go_table_deinit(table);
    return -ENOEXEC;
}

void go_table_deinit(struct go_table *table)
{
    go_data_deinit(&table->data);
    *table = (struct go_table){0};
}
