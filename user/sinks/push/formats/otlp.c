/*
 * OTLP profiles over HTTP, as of opentelemetry-proto 1.11.0 (profiles/v1development).
 *
 * The signal is in development, and releases have renumbered its fields. All that depends on the
 * version is in this file.
 */
#include "profile/formats/protobuf.h"
#include "profile/values.h"
#include "sinks/push/formats/format.h"

enum {
    REQUEST_RESOURCE_PROFILES = 1,
    REQUEST_DICTIONARY = 2,
    RESOURCE_PROFILES_RESOURCE = 1,
    RESOURCE_PROFILES_SCOPE_PROFILES = 2,
    RESOURCE_ATTRIBUTE = 1,
    SCOPE_PROFILES_SCOPE = 1,
    SCOPE_PROFILES_PROFILE = 2,
    SCOPE_NAME = 1,
    SCOPE_VERSION = 2,
    ATTRIBUTE_KEY = 1,
    ATTRIBUTE_VALUE = 2,
    VALUE_STRING = 1,

    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_TIME = 3,
    PROFILE_DURATION = 4,
    PROFILE_PERIOD_TYPE = 5,
    PROFILE_PERIOD = 6,
    PROFILE_ID = 7,
    VALUE_TYPE_TYPE = 1,
    VALUE_TYPE_UNIT = 2,
    SAMPLE_STACK = 1,
    SAMPLE_VALUES = 4,

    STACK_LOCATIONS = 1,
    MAPPING_START = 1,
    MAPPING_LIMIT = 2,
    MAPPING_FILE_OFFSET = 3,
    MAPPING_FILE = 4,
    MAPPING_ATTRIBUTES = 5,
    LOCATION_MAPPING = 1,
    LOCATION_ADDRESS = 2,
    LOCATION_LINE = 3,
    LINE_FUNCTION = 1,
    LINE_NUMBER = 2,
    LINE_COLUMN = 3,
    FUNCTION_NAME = 1,
    FUNCTION_SYSTEM_NAME = 2,
    FUNCTION_FILE = 3,
    FUNCTION_START_LINE = 4,

    RESPONSE_PARTIAL_SUCCESS = 1,
    PARTIAL_REJECTED = 1,
    PARTIAL_MESSAGE = 2,
    STATUS_MESSAGE = 2, /* google.rpc.Status, which comes with a failure */
};

/* The dictionary's fields. */
enum table_field {
    MAPPINGS = 1,
    LOCATIONS,
    FUNCTIONS,
    LINKS,
    STRINGS,
    ATTRIBUTES,
    STACKS,
    TABLE_END,
};

/* Each table holds encoded entries, so that equal ones from different series are sent once. */
struct encoder {
    struct interner tables[TABLE_END];
    const struct profile *profile;
    uint32_t *locations; /* of that profile: the index in the table, or 0 until it is added */
    byte_vector *body;
};

static uint32_t add_entry(struct encoder *encoder, enum table_field table, const byte_vector *entry)
{
    return entry->count ? interner_add(&encoder->tables[table], entry->items, entry->count) : 0;
}

static uint32_t add_string(struct encoder *encoder, uint32_t id)
{
    return interner_add_text(&encoder->tables[STRINGS], profile_string(encoder->profile, id));
}

static void put_attribute_value(byte_vector *message, const char *text)
{
    size_t value = protobuf_begin(message, ATTRIBUTE_VALUE);
    protobuf_text(message, VALUE_STRING, text);
    protobuf_end(message, value);
}

static void put_packed(byte_vector *message, unsigned field, uint64_t only_value)
{
    size_t packed = protobuf_begin(message, field);
    protobuf_varint(message, only_value);
    protobuf_end(message, packed);
}

static uint32_t add_mapping(struct encoder *encoder, uint32_t id)
{
    if (id == PROFILE_NO_MAPPING)
        return 0;
    const struct profile_mapping *mapping = profile_mapping(encoder->profile, id);
    AUTO_VECTOR byte_vector entry = {0};
    protobuf_number(&entry, MAPPING_START, mapping->start);
    protobuf_number(&entry, MAPPING_LIMIT, mapping->limit);
    protobuf_number(&entry, MAPPING_FILE_OFFSET, mapping->file_offset);
    protobuf_number(&entry, MAPPING_FILE, add_string(encoder, mapping->file));
    if (mapping->build_id) {
        AUTO_VECTOR byte_vector attribute = {0};
        protobuf_number(
            &attribute, ATTRIBUTE_KEY,
            interner_add_text(&encoder->tables[STRINGS], "process.executable.build_id.gnu"));
        put_attribute_value(&attribute, profile_string(encoder->profile, mapping->build_id));
        put_packed(&entry, MAPPING_ATTRIBUTES, add_entry(encoder, ATTRIBUTES, &attribute));
    }
    return add_entry(encoder, MAPPINGS, &entry);
}

static uint32_t add_function(struct encoder *encoder, uint32_t id)
{
    const struct profile_function *function = profile_function(encoder->profile, id);
    AUTO_VECTOR byte_vector entry = {0};
    protobuf_number(&entry, FUNCTION_NAME, add_string(encoder, function->name));
    protobuf_number(&entry, FUNCTION_SYSTEM_NAME, add_string(encoder, function->system_name));
    protobuf_number(&entry, FUNCTION_FILE, add_string(encoder, function->file));
    protobuf_number(&entry, FUNCTION_START_LINE, function->start_line);
    return add_entry(encoder, FUNCTIONS, &entry);
}

static uint32_t add_location(struct encoder *encoder, uint32_t id)
{
    if (encoder->locations[id])
        return encoder->locations[id];
    const struct profile_location *location = profile_location(encoder->profile, id);
    AUTO_VECTOR byte_vector entry = {0};
    protobuf_number(&entry, LOCATION_MAPPING, add_mapping(encoder, location->mapping));
    protobuf_number(&entry, LOCATION_ADDRESS, location->address);
    for (uint32_t i = 0; i < location->line_count; i++) {
        size_t line = protobuf_begin(&entry, LOCATION_LINE);
        protobuf_number(&entry, LINE_FUNCTION, add_function(encoder, location->lines[i].function));
        protobuf_number(&entry, LINE_NUMBER, location->lines[i].line);
        protobuf_number(&entry, LINE_COLUMN, location->lines[i].column);
        protobuf_end(&entry, line);
    }
    return encoder->locations[id] = add_entry(encoder, LOCATIONS, &entry);
}

static uint32_t add_stack(struct encoder *encoder, uint32_t id)
{
    struct profile_stack stack = profile_stack(encoder->profile, id);
    AUTO_VECTOR byte_vector entry = {0};
    size_t packed = protobuf_begin(&entry, STACK_LOCATIONS);
    for (size_t i = 0; i < stack.count; i++)
        protobuf_varint(&entry, add_location(encoder, stack.locations[i]));
    protobuf_end(&entry, packed);
    return stack.count ? add_entry(encoder, STACKS, &entry) : 0;
}

static void put_value_type(struct encoder *encoder, unsigned field, struct profile_value_type type)
{
    size_t start = protobuf_begin(encoder->body, field);
    protobuf_number(encoder->body, VALUE_TYPE_TYPE, add_string(encoder, type.type));
    protobuf_number(encoder->body, VALUE_TYPE_UNIT, add_string(encoder, type.unit));
    protobuf_end(encoder->body, start);
}

static bool has_values(const struct profile *profile, size_t column)
{
    for (uint32_t id = 0; id < profile_sample_count(profile); id++)
        if (profile_values(profile, id)[column])
            return true;
    return false;
}

/* An OTLP profile has one sample type. */
static void put_profile(struct encoder *encoder, struct push_item item, size_t column)
{
    const struct profile *profile = encoder->profile;
    byte_vector *body = encoder->body;
    size_t start = protobuf_begin(body, SCOPE_PROFILES_PROFILE);
    put_value_type(encoder, PROFILE_SAMPLE_TYPE, profile->sample_types.items[column]);
    for (uint32_t id = 0; id < profile_sample_count(profile); id++) {
        if (!profile_values(profile, id)[column])
            continue;
        size_t sample = protobuf_begin(body, PROFILE_SAMPLE);
        protobuf_number(body, SAMPLE_STACK, add_stack(encoder, profile_sample(profile, id)->stack));
        put_packed(body, SAMPLE_VALUES, profile_values(profile, id)[column]);
        protobuf_end(body, sample);
    }
    protobuf_fixed64(body, PROFILE_TIME, profile->time);
    protobuf_number(body, PROFILE_DURATION, profile->duration);
    put_value_type(encoder, PROFILE_PERIOD_TYPE, profile->period_type);
    protobuf_number(body, PROFILE_PERIOD, profile->period);
    item.id[sizeof(item.id) - 1] += column;
    protobuf_bytes(body, PROFILE_ID, (struct span){item.id, sizeof(item.id)});
    protobuf_end(body, start);
}

/*
 * Stores expect CPU time as OpenTelemetry's own profiler sends it: a count and a period. That does
 * unless the time says more, as after profiles of different rates were merged.
 */
static bool is_count_enough(const struct profile *profile)
{
    if (profile->sample_types.count != 2 || strcmp(values_type(profile, 0), "samples") != 0 ||
        strcmp(values_type(profile, 1), "cpu") != 0)
        return false;
    for (uint32_t id = 0; id < profile_sample_count(profile); id++) {
        const int64_t *values = profile_values(profile, id);
        if ((uint64_t)values[0] * profile->period != (uint64_t)values[1])
            return false;
    }
    return true;
}

/* By OpenTelemetry's semantic conventions. */
static const char *attribute_key(const char *label)
{
    static const char *const keys[][2] = {
        {SERIES_SERVICE, "service.name"},    {SERIES_HOST, "host.name"},
        {"container", "container.name"},     {"pod", "k8s.pod.name"},
        {"namespace", "k8s.namespace.name"}, {"user", "process.owner"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(keys); i++)
        if (strcmp(label, keys[i][0]) == 0)
            return keys[i][1];
    return label;
}

static bool has_label(const struct series_part *part, const char *key)
{
    vector_for_each(label, &part->labels)
        if (strcmp(label->key, key) == 0)
            return true;
    return false;
}

static void put_resource(byte_vector *body, const struct series_part *part)
{
    size_t resource = protobuf_begin(body, RESOURCE_PROFILES_RESOURCE);
    vector_for_each(label, &part->labels) {
        const char *key = attribute_key(label->key);
        /* The user has set it under its conventional name. */
        if (key != label->key && has_label(part, key))
            continue;
        size_t attribute = protobuf_begin(body, RESOURCE_ATTRIBUTE);
        protobuf_text(body, ATTRIBUTE_KEY, key);
        put_attribute_value(body, label->value);
        protobuf_end(body, attribute);
    }
    protobuf_end(body, resource);
}

static void put_item(struct encoder *encoder, const struct push_item *item)
{
    const struct profile *profile = encoder->profile = &item->part->profile;
    encoder->locations = must_calloc(interner_count(&profile->locations), sizeof(uint32_t));
    byte_vector *body = encoder->body;
    size_t start = protobuf_begin(body, REQUEST_RESOURCE_PROFILES);
    put_resource(body, item->part);
    size_t profiles = protobuf_begin(body, RESOURCE_PROFILES_SCOPE_PROFILES);
    size_t scope = protobuf_begin(body, SCOPE_PROFILES_SCOPE);
    protobuf_text(body, SCOPE_NAME, "bpfprof");
    protobuf_text(body, SCOPE_VERSION, BPFPROF_VERSION);
    protobuf_end(body, scope);
    size_t columns = is_count_enough(profile) ? 1 : profile->sample_types.count;
    /* A profile without samples can get the whole request refused. */
    for (size_t column = 0; column < columns; column++)
        if (has_values(profile, column))
            put_profile(encoder, *item, column);
    protobuf_end(body, profiles);
    protobuf_end(body, start);
    free(encoder->locations);
}

static void encode(const push_item_vector *items, byte_vector *body)
{
    struct encoder encoder = {.body = body};
    /* Entry 0 of every table must be there, and empty. */
    for (enum table_field table = MAPPINGS; table < TABLE_END; table++)
        interner_add_text(&encoder.tables[table], "");
    vector_for_each(item, items)
        put_item(&encoder, item);
    size_t dictionary = protobuf_begin(body, REQUEST_DICTIONARY);
    for (enum table_field table = MAPPINGS; table < TABLE_END; table++) {
        struct interner *entries = &encoder.tables[table];
        for (uint32_t id = 0; id < interner_count(entries); id++) {
            if (table == STRINGS)
                protobuf_text(body, table, interner_data(entries, id));
            else
                protobuf_bytes(
                    body, table,
                    (struct span){interner_data(entries, id), interner_size(entries, id)});
        }
        interner_deinit(entries);
    }
    protobuf_end(body, dictionary);
}

/* The bytes of a number or of a field with a length, or none. */
static struct span find_field(struct span message, unsigned wanted)
{
    struct cursor cursor = cursor_at(message, 0);
    while (cursor_remaining(&cursor)) {
        uint64_t tag = cursor_uleb(&cursor);
        struct span value = span_from(message, message.size - cursor_remaining(&cursor));
        uint64_t number = cursor_uleb(&cursor);
        if ((tag & 7) == WIRE_BYTES)
            value = cursor_bytes(&cursor, number);
        else if ((tag & 7) != WIRE_VARINT)
            break;
        if (tag >> 3 == wanted)
            return value;
    }
    return (struct span){0};
}

static char *read_answer(const struct http_answer *answer, push_item_vector *items)
{
    struct span body = {answer->body.items, answer->body.count};
    struct span reason = find_field(body, STATUS_MESSAGE);
    if (http_is_success(answer->status)) {
        struct span partial = find_field(body, RESPONSE_PARTIAL_SUCCESS);
        struct cursor count = cursor_at(find_field(partial, PARTIAL_REJECTED), 0);
        /* It says how many were rejected, and not which. */
        uint64_t rejected = cursor_uleb(&count);
        for (size_t i = 0; i < items->count && i < rejected; i++)
            items->items[i].has_failed = true;
        reason = find_field(partial, PARTIAL_MESSAGE);
    }
    return reason.size ? must_format("%.*s", (int)reason.size, (const char *)reason.data) : NULL;
}

const struct push_format otlp_format = {
    .name = "otlp",
    .route = "/v1development/profiles",
    .content_type = "application/x-protobuf",
    .is_gzipped = true,
    .encode = encode,
    .read_answer = read_answer,
};
