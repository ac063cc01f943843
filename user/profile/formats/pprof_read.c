/*
 * Tables may come in any order and refer to each other, so the bytes are gone through once for
 * each, in the order of their dependencies. The first fault is latched, as in a cursor.
 */
#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>

#include "base/table.h"
#include "profile/formats/gzip.h"
#include "profile/formats/pprof.h"
#include "profile/formats/pprof_fields.h"

/* Far above real profiles. They keep a small file from standing for a huge one. */
enum {
    MOST_SAMPLE_TYPES = 1024,
    MOST_LABELS = 4096,
    MOST_FRAMES = 1 << 16, /* of a stack, with the inlined ones */
    MOST_ENTRIES = 1 << 25,
    SCALAR_FIELDS = 16,
};

struct field {
    uint64_t number;
    enum wire_type type;
    uint64_t value;
    struct span bytes;
};

/* The numeric fields of a message, by field number. */
struct scalars {
    uint64_t of[SCALAR_FIELDS];
};

/* From a file's IDs to the profile's. Nearly every writer counts from 1, which needs no hashing. */
struct id_map {
    u32_vector counted;
    struct table others;
};

struct decoder {
    struct profile *profile;
    struct error *error;
    bool failed;
    /* From the file's indices and IDs to the profile's. */
    u32_vector strings;
    struct id_map mappings;
    struct id_map functions;
    struct id_map locations;
    size_t most_lines; /* of any location */
    /* Reused from one message to the next. */
    u64_vector numbers;
    u64_vector values;
    u32_vector stack;
    VECTOR(struct profile_line) lines;
    VECTOR(struct profile_label) labels;
};

#define FAIL(decoder, ...)                                                        \
    do {                                                                          \
        if (!(decoder)->failed)                                                   \
            error_describe((decoder)->error, "damaged pprof data: " __VA_ARGS__); \
        (decoder)->failed = true;                                                 \
    } while (0)

static void id_map_deinit(struct id_map *map)
{
    vector_deinit(&map->counted);
    table_deinit(&map->others);
}

static bool id_map_find(const struct id_map *map, uint64_t id, uint32_t *found)
{
    if (id - 1 < map->counted.count) {
        *found = map->counted.items[id - 1];
        return true;
    }
    const struct table_entry *entry = table_find(&map->others, id);
    if (entry)
        *found = entry->value;
    return entry;
}

static void decoder_deinit(struct decoder *decoder)
{
    vector_deinit(&decoder->strings);
    id_map_deinit(&decoder->mappings);
    id_map_deinit(&decoder->functions);
    id_map_deinit(&decoder->locations);
    vector_deinit(&decoder->numbers);
    vector_deinit(&decoder->values);
    vector_deinit(&decoder->stack);
    vector_deinit(&decoder->lines);
    vector_deinit(&decoder->labels);
}

static inline __attribute__((always_inline)) bool
next_field(struct decoder *decoder, struct cursor *cursor, struct field *field)
{
    if (decoder->failed || !cursor_remaining(cursor))
        return false;
    uint64_t tag = cursor_uleb(cursor);
    *field = (struct field){.number = tag >> 3, .type = tag & 7};
    if (field->type == WIRE_VARINT)
        field->value = cursor_uleb(cursor);
    else if (field->type == WIRE_BYTES)
        field->bytes = cursor_bytes(cursor, cursor_uleb(cursor));
    else if (field->type == WIRE_FIXED64 || field->type == WIRE_FIXED32)
        field->value = cursor_unsigned(cursor, field->type == WIRE_FIXED64 ? 8 : 4);
    else
        field->number = 0;
    if (cursor->failed)
        FAIL(decoder, "it is cut short");
    else if (!field->number)
        FAIL(decoder, "a field is malformed");
    return !decoder->failed;
}

static inline __attribute__((always_inline)) struct scalars read_scalars(struct decoder *decoder,
                                                                         struct span message)
{
    struct scalars scalars = {0};
    struct cursor cursor = cursor_at(message, 0);
    for (struct field field; next_field(decoder, &cursor, &field);)
        if (field.number < SCALAR_FIELDS)
            scalars.of[field.number] = field.value;
    return scalars;
}

/* A repeated number comes packed, or a field at a time. */
static void append_numbers(struct decoder *decoder, const struct field *field, u64_vector *numbers)
{
    if (field->type != WIRE_BYTES)
        vector_push(numbers, field->value);
    struct cursor cursor = cursor_at(field->bytes, 0);
    while (cursor_remaining(&cursor) && numbers->count <= MOST_FRAMES)
        vector_push(numbers, cursor_uleb(&cursor));
    if (cursor.failed)
        FAIL(decoder, "a list of numbers is cut short");
    if (numbers->count > MOST_FRAMES)
        FAIL(decoder, "a list has more than %d items", MOST_FRAMES);
}

static uint32_t string_at(struct decoder *decoder, uint64_t index)
{
    if (index < decoder->strings.count)
        return decoder->strings.items[index];
    FAIL(decoder, "string %" PRIu64 " is missing", index);
    return 0;
}

static void define(struct decoder *decoder, struct id_map *map, const char *what, uint64_t id,
                   uint32_t added)
{
    if (!id || id_map_find(map, id, &(uint32_t){0}))
        FAIL(decoder, "%s ID %" PRIu64 " is zero or used twice", what, id);
    else if (id == map->counted.count + 1)
        vector_push(&map->counted, added);
    else
        table_insert(&map->others, id)->value = added;
}

static uint32_t resolve(struct decoder *decoder, const struct id_map *map, const char *what,
                        uint64_t id)
{
    uint32_t found = 0;
    if (!id_map_find(map, id, &found))
        FAIL(decoder, "%s %" PRIu64 " is missing", what, id);
    return found;
}

/* Some writers say "unknown" with -1. */
static uint32_t line_number(uint64_t value)
{
    return value > UINT32_MAX ? 0 : value;
}

static void read_string(struct decoder *decoder, struct span bytes)
{
    if (bytes.size && !decoder->strings.count)
        FAIL(decoder, "its first string is not empty");
    size_t length = bytes.size ? strnlen((const char *)bytes.data, bytes.size) : 0;
    vector_push(&decoder->strings, interner_add(&decoder->profile->strings, bytes.data, length));
}

static struct profile_value_type read_value_type(struct decoder *decoder, struct span message)
{
    struct scalars fields = read_scalars(decoder, message);
    return (struct profile_value_type){string_at(decoder, fields.of[VALUE_TYPE_TYPE]),
                                       string_at(decoder, fields.of[VALUE_TYPE_UNIT])};
}

static void read_mapping(struct decoder *decoder, struct span message)
{
    struct scalars fields = read_scalars(decoder, message);
    struct profile_mapping mapping = {
        .start = fields.of[MAPPING_START],
        .limit = fields.of[MAPPING_LIMIT],
        .file_offset = fields.of[MAPPING_FILE_OFFSET],
        .file = string_at(decoder, fields.of[MAPPING_FILE]),
        .build_id = string_at(decoder, fields.of[MAPPING_BUILD_ID]),
    };
    for (unsigned flag = 0; flag < MAPPING_FLAG_COUNT; flag++)
        mapping.flags |= (uint64_t)(fields.of[MAPPING_FIRST_FLAG + flag] != 0) << flag;
    define(decoder, &decoder->mappings, "mapping", fields.of[MAPPING_ID],
           profile_add_mapping(decoder->profile, &mapping));
}

static void read_function(struct decoder *decoder, struct span message)
{
    struct scalars fields = read_scalars(decoder, message);
    struct profile_function function = {
        .name = string_at(decoder, fields.of[FUNCTION_NAME]),
        .system_name = string_at(decoder, fields.of[FUNCTION_SYSTEM_NAME]),
        .file = string_at(decoder, fields.of[FUNCTION_FILE]),
        .start_line = line_number(fields.of[FUNCTION_START_LINE]),
    };
    define(decoder, &decoder->functions, "function", fields.of[FUNCTION_ID],
           profile_add_function(decoder->profile, &function));
}

static void read_line(struct decoder *decoder, struct span message)
{
    struct scalars fields = read_scalars(decoder, message);
    struct profile_line line = {
        .function = resolve(decoder, &decoder->functions, "function", fields.of[LINE_FUNCTION]),
        .line = line_number(fields.of[LINE_NUMBER]),
        .column = line_number(fields.of[LINE_COLUMN]),
    };
    vector_push(&decoder->lines, line);
    if (decoder->lines.count > MOST_FRAMES)
        FAIL(decoder, "a location has more than %d lines", MOST_FRAMES);
}

static void read_location(struct decoder *decoder, struct span message)
{
    decoder->lines.count = 0;
    struct scalars fields = {0};
    struct cursor cursor = cursor_at(message, 0);
    for (struct field field; next_field(decoder, &cursor, &field);) {
        if (field.number == LOCATION_LINE)
            read_line(decoder, field.bytes);
        else if (field.number < SCALAR_FIELDS)
            fields.of[field.number] = field.value;
    }
    /* Like pprof, take a mapping that is not there as none. */
    uint32_t mapping = PROFILE_NO_MAPPING;
    id_map_find(&decoder->mappings, fields.of[LOCATION_MAPPING], &mapping);
    decoder->most_lines = MAX(decoder->most_lines, decoder->lines.count);
    if (decoder->failed)
        return;
    define(decoder, &decoder->locations, "location", fields.of[LOCATION_ID],
           profile_add_location(decoder->profile, mapping, fields.of[LOCATION_ADDRESS],
                                decoder->lines.items, decoder->lines.count));
}

static void read_label(struct decoder *decoder, struct span message, int64_t *time)
{
    struct scalars fields = read_scalars(decoder, message);
    struct profile_label label = {
        .key = string_at(decoder, fields.of[LABEL_KEY]),
        .text = string_at(decoder, fields.of[LABEL_TEXT]),
        .number = (int64_t)fields.of[LABEL_NUMBER],
        .unit = string_at(decoder, fields.of[LABEL_UNIT]),
    };
    if (label.number > 0 &&
        strcmp(profile_string(decoder->profile, label.key), LABEL_TIMESTAMP) == 0 &&
        strcmp(profile_string(decoder->profile, label.unit), TIMESTAMP_UNIT) == 0)
        *time = label.number;
    else
        vector_push(&decoder->labels, label);
    if (decoder->labels.count > MOST_LABELS)
        FAIL(decoder, "a sample has more than %d labels", MOST_LABELS);
}

static void resolve_stack(struct decoder *decoder)
{
    bool may_be_too_deep = decoder->numbers.count * decoder->most_lines > MOST_FRAMES;
    size_t frames = 0;
    decoder->stack.count = 0;
    vector_for_each(id, &decoder->numbers) {
        uint32_t location = resolve(decoder, &decoder->locations, "location", *id);
        if (decoder->failed)
            return;
        vector_push(&decoder->stack, location);
        if (may_be_too_deep)
            frames += profile_location(decoder->profile, location)->line_count;
    }
    if (frames > MOST_FRAMES)
        FAIL(decoder, "a stack has more than %d frames", MOST_FRAMES);
}

static void read_sample(struct decoder *decoder, struct span message)
{
    struct profile *profile = decoder->profile;
    struct profile_sample sample = {0};
    decoder->numbers.count = decoder->values.count = decoder->labels.count = 0;
    struct cursor cursor = cursor_at(message, 0);
    for (struct field field; next_field(decoder, &cursor, &field);) {
        if (field.number == SAMPLE_LOCATIONS)
            append_numbers(decoder, &field, &decoder->numbers);
        else if (field.number == SAMPLE_VALUES)
            append_numbers(decoder, &field, &decoder->values);
        else if (field.number == SAMPLE_LABEL)
            read_label(decoder, field.bytes, &sample.time);
    }
    resolve_stack(decoder);
    if (decoder->values.count != profile->sample_types.count)
        FAIL(decoder, "a sample has %zu values for %zu sample types", decoder->values.count,
             profile->sample_types.count);
    if (decoder->failed)
        return;
    sample.stack = profile_add_stack(profile, decoder->stack.items, decoder->stack.count);
    sample.labels = profile_add_labels(profile, decoder->labels.items, decoder->labels.count);
    profile_add_sample(profile, sample, (const int64_t *)decoder->values.items);
}

static void read_header_field(struct decoder *decoder, const struct field *field)
{
    struct profile *profile = decoder->profile;
    switch (field->number) {
    case PROFILE_SAMPLE_TYPE:
        vector_push(&profile->sample_types, read_value_type(decoder, field->bytes));
        if (profile->sample_types.count > MOST_SAMPLE_TYPES)
            FAIL(decoder, "it has more than %d sample types", MOST_SAMPLE_TYPES);
        break;
    case PROFILE_PERIOD_TYPE:
        profile->period_type = read_value_type(decoder, field->bytes);
        break;
    case PROFILE_TIME:
        if (profile->time)
            FAIL(decoder, "several profiles were joined end to end; give them as separate files");
        profile->time = (int64_t)field->value;
        break;
    case PROFILE_COMMENT:
        append_numbers(decoder, field, &decoder->numbers);
        break;
    }
}

static void read_header(struct decoder *decoder, struct span bytes)
{
    struct profile *profile = decoder->profile;
    struct scalars fields = {0};
    struct cursor cursor = cursor_at(bytes, 0);
    for (struct field field; next_field(decoder, &cursor, &field);) {
        read_header_field(decoder, &field);
        if (field.number < SCALAR_FIELDS)
            fields.of[field.number] = field.value;
    }
    vector_for_each(index, &decoder->numbers)
        vector_push(&profile->comments, string_at(decoder, *index));

    profile->period = (int64_t)fields.of[PROFILE_PERIOD];
    profile->duration = (int64_t)fields.of[PROFILE_DURATION];
    profile->drop_frames = string_at(decoder, fields.of[PROFILE_DROP_FRAMES]);
    profile->keep_frames = string_at(decoder, fields.of[PROFILE_KEEP_FRAMES]);
    profile->default_sample_type = string_at(decoder, fields.of[PROFILE_DEFAULT_SAMPLE_TYPE]);
    profile->doc_url = string_at(decoder, fields.of[PROFILE_DOC_URL]);
    if (!profile->sample_types.count)
        FAIL(decoder, "it has no sample types");
}

/* For each field's number, the part of the file from its first entry to its last. */
static void find_tables(struct decoder *decoder, struct span bytes, struct span *tables)
{
    struct cursor cursor = cursor_at(bytes, 0);
    size_t start = 0;
    for (struct field field; next_field(decoder, &cursor, &field); start = cursor.position) {
        if (field.number >= SCALAR_FIELDS)
            continue;
        struct span *table = &tables[field.number];
        table->data = table->data ?: bytes.data + start;
        table->size = bytes.data + cursor.position - table->data;
    }
}

static void read_table(struct decoder *decoder, const struct span *tables, uint64_t number,
                       void (*read_entry)(struct decoder *, struct span))
{
    size_t entries = 0;
    struct cursor cursor = cursor_at(tables[number], 0);
    for (struct field field; next_field(decoder, &cursor, &field);) {
        if (field.number != number)
            continue;
        if (field.type != WIRE_BYTES)
            FAIL(decoder, "a field is malformed");
        else if (++entries > MOST_ENTRIES)
            FAIL(decoder, "a table has more than %d entries", MOST_ENTRIES);
        else
            read_entry(decoder, field.bytes);
    }
}

int pprof_read(struct span bytes, struct profile *profile, struct error *error)
{
    AUTO_VECTOR byte_vector plain = {0};
    if (gzip_detect(bytes)) {
        int result = gzip_read(bytes, profile_inflation_limit(bytes.size), &plain, error);
        if (result < 0)
            return result;
        bytes = (struct span){plain.items, plain.count};
    }
    CLEANUP(decoder_deinit) struct decoder decoder = {.profile = profile, .error = error};
    struct span tables[SCALAR_FIELDS] = {0};
    find_tables(&decoder, bytes, tables);
    read_table(&decoder, tables, PROFILE_STRING, read_string);
    read_header(&decoder, bytes);
    read_table(&decoder, tables, PROFILE_MAPPING, read_mapping);
    read_table(&decoder, tables, PROFILE_FUNCTION, read_function);
    read_table(&decoder, tables, PROFILE_LOCATION, read_location);
    read_table(&decoder, tables, PROFILE_SAMPLE, read_sample);
    return decoder.failed ? -EBADMSG : 0;
}
