#include <errno.h>

#include "base/file.h"
#include "profile/formats/gzip.h"
#include "profile/formats/pprof.h"
#include "profile/formats/pprof_fields.h"
#include "profile/packed_times.h"
#include "profile/values.h"

enum {
    FLUSH_SIZE = 32768,
    UNPACKED_AT_ONCE = 32768,
};

struct encoder {
    const struct profile *profile;
    byte_vector bytes;
    FILE *stream;
    bool sorts;
    struct pprof_parts earlier;
    struct gzip_writer *gzip; /* or NULL */
};

static void flush(struct encoder *encoder, bool is_last)
{
    if (encoder->gzip)
        gzip_write(encoder->gzip, (struct span){encoder->bytes.items, encoder->bytes.count},
                   is_last);
    else if (encoder->bytes.count)
        fwrite(encoder->bytes.items, 1, encoder->bytes.count, encoder->stream);
    encoder->bytes.count = 0;
}

static void flush_if_full(struct encoder *encoder)
{
    if (encoder->bytes.count >= FLUSH_SIZE)
        flush(encoder, false);
}

/* Ends a field of the outermost message, after which nothing before it will be patched. */
static void end_entry(struct encoder *encoder, size_t start)
{
    protobuf_end(&encoder->bytes, start);
    flush_if_full(encoder);
}

static void put_string(struct encoder *encoder, const char *text)
{
    protobuf_text(&encoder->bytes, PROFILE_STRING, text);
    flush_if_full(encoder);
}

static void put_string_id(struct encoder *encoder, unsigned field, uint32_t id)
{
    protobuf_number(&encoder->bytes, field, id ? encoder->earlier.strings + id : 0);
}

static void put_value_type(struct encoder *encoder, unsigned field, struct profile_value_type type)
{
    size_t start = protobuf_begin(&encoder->bytes, field);
    protobuf_number(&encoder->bytes, VALUE_TYPE_TYPE, type.type);
    protobuf_number(&encoder->bytes, VALUE_TYPE_UNIT, type.unit);
    end_entry(encoder, start);
}

static void put_label(struct encoder *encoder, const struct profile_label *label)
{
    size_t start = protobuf_begin(&encoder->bytes, SAMPLE_LABEL);
    put_string_id(encoder, LABEL_KEY, label->key);
    put_string_id(encoder, LABEL_TEXT, label->text);
    protobuf_number(&encoder->bytes, LABEL_NUMBER, label->number);
    put_string_id(encoder, LABEL_UNIT, label->unit);
    protobuf_end(&encoder->bytes, start);
}

static void put_sample(struct encoder *encoder, struct profile_sample sample, const int64_t *values)
{
    const struct profile *profile = encoder->profile;
    size_t start = protobuf_begin(&encoder->bytes, PROFILE_SAMPLE);

    struct profile_stack stack = profile_stack(profile, sample.stack);
    size_t packed = protobuf_begin(&encoder->bytes, SAMPLE_LOCATIONS);
    for (size_t i = 0; i < stack.count; i++)
        protobuf_varint(&encoder->bytes, encoder->earlier.locations + stack.locations[i] + 1);
    protobuf_end(&encoder->bytes, packed);

    packed = protobuf_begin(&encoder->bytes, SAMPLE_VALUES);
    for (size_t i = 0; i < profile->sample_types.count; i++)
        protobuf_varint(&encoder->bytes, values[i]);
    protobuf_end(&encoder->bytes, packed);

    struct profile_labels labels = profile_labels(profile, sample.labels);
    for (size_t i = 0; i < labels.count; i++)
        put_label(encoder, &labels.items[i]);
    if (sample.time) {
        /* The key and the unit follow the profile's own strings. */
        uint32_t key = interner_count(&profile->strings);
        put_label(encoder,
                  &(struct profile_label){.key = key, .number = sample.time, .unit = key + 1});
    }
    end_entry(encoder, start);
}

struct sample_place {
    struct profile_stack stack;
    uint32_t id;
};

static int compare_places(const void *first, const void *second)
{
    struct sample_place left = *(const struct sample_place *)first;
    struct sample_place right = *(const struct sample_place *)second;
    while (left.stack.count && right.stack.count) {
        uint32_t on_left = left.stack.locations[--left.stack.count];
        uint32_t on_right = right.stack.locations[--right.stack.count];
        if (on_left != on_right)
            return COMPARE(on_left, on_right);
    }
    return COMPARE(left.stack.count, right.stack.count) ?: COMPARE(left.id, right.id);
}

static void put_samples(struct encoder *encoder, const struct profile *holder)
{
    AUTO_VECTOR VECTOR(struct sample_place) order = {0};
    for (uint32_t id = 0; encoder->sorts && id < profile_sample_count(holder); id++) {
        uint32_t stack = profile_sample(holder, id)->stack;
        vector_push(&order, (struct sample_place){profile_stack(encoder->profile, stack), id});
    }
    vector_sort(&order, compare_places);
    for (uint32_t at = 0; at < profile_sample_count(holder); at++) {
        uint32_t id = at < order.count ? order.items[at].id : at;
        put_sample(encoder, *profile_sample(holder, id), profile_values(holder, id));
    }
}

static void put_unpacked_samples(struct encoder *encoder)
{
    CLEANUP(time_unpacker_deinit) struct time_unpacker unpacker;
    time_unpacker_init(&unpacker, encoder->profile);
    while (time_unpacker_next(&unpacker, UNPACKED_AT_ONCE))
        put_samples(encoder, &unpacker.part);
}

static void put_samples_without_time(struct encoder *encoder)
{
    const struct profile *profile = encoder->profile;
    /* It holds only samples, whose IDs refer to the real profile's tables. */
    CLEANUP(profile_deinit) struct profile merged = {0};
    vector_resize(&merged.sample_types, profile->sample_types.count);
    for (uint32_t id = 0; id < profile_sample_count(profile); id++) {
        struct profile_sample sample = *profile_sample(profile, id);
        sample.time = 0;
        profile_add_sample(&merged, sample, profile_values(profile, id));
    }
    put_samples(encoder, &merged);
}

static void put_mapping(struct encoder *encoder, uint32_t id)
{
    const struct profile_mapping *mapping = profile_mapping(encoder->profile, id);
    size_t start = protobuf_begin(&encoder->bytes, PROFILE_MAPPING);
    protobuf_number(&encoder->bytes, MAPPING_ID, encoder->earlier.mappings + id + 1);
    protobuf_number(&encoder->bytes, MAPPING_START, mapping->start);
    protobuf_number(&encoder->bytes, MAPPING_LIMIT, mapping->limit);
    protobuf_number(&encoder->bytes, MAPPING_FILE_OFFSET, mapping->file_offset);
    put_string_id(encoder, MAPPING_FILE, mapping->file);
    put_string_id(encoder, MAPPING_BUILD_ID, mapping->build_id);
    for (unsigned flag = 0; flag < MAPPING_FLAG_COUNT; flag++)
        protobuf_number(&encoder->bytes, MAPPING_FIRST_FLAG + flag, mapping->flags >> flag & 1);
    end_entry(encoder, start);
}

static void put_location(struct encoder *encoder, uint32_t id)
{
    const struct profile_location *location = profile_location(encoder->profile, id);
    size_t start = protobuf_begin(&encoder->bytes, PROFILE_LOCATION);
    protobuf_number(&encoder->bytes, LOCATION_ID, encoder->earlier.locations + id + 1);
    if (location->mapping != PROFILE_NO_MAPPING)
        protobuf_number(&encoder->bytes, LOCATION_MAPPING,
                        encoder->earlier.mappings + location->mapping + 1);
    protobuf_number(&encoder->bytes, LOCATION_ADDRESS, location->address);
    for (uint32_t i = 0; i < location->line_count; i++) {
        size_t line = protobuf_begin(&encoder->bytes, LOCATION_LINE);
        protobuf_number(&encoder->bytes, LINE_FUNCTION,
                        encoder->earlier.functions + location->lines[i].function + 1);
        protobuf_number(&encoder->bytes, LINE_NUMBER, location->lines[i].line);
        protobuf_number(&encoder->bytes, LINE_COLUMN, location->lines[i].column);
        protobuf_end(&encoder->bytes, line);
    }
    end_entry(encoder, start);
}

static void put_function(struct encoder *encoder, uint32_t id)
{
    const struct profile_function *function = profile_function(encoder->profile, id);
    size_t start = protobuf_begin(&encoder->bytes, PROFILE_FUNCTION);
    protobuf_number(&encoder->bytes, FUNCTION_ID, encoder->earlier.functions + id + 1);
    put_string_id(encoder, FUNCTION_NAME, function->name);
    put_string_id(encoder, FUNCTION_SYSTEM_NAME, function->system_name);
    put_string_id(encoder, FUNCTION_FILE, function->file);
    protobuf_number(&encoder->bytes, FUNCTION_START_LINE, function->start_line);
    end_entry(encoder, start);
}

static void put_header(struct encoder *encoder)
{
    const struct profile *profile = encoder->profile;
    vector_for_each(type, &profile->sample_types)
        put_value_type(encoder, PROFILE_SAMPLE_TYPE, *type);
    if (profile->period_type.type || profile->period_type.unit)
        put_value_type(encoder, PROFILE_PERIOD_TYPE, profile->period_type);
    protobuf_number(&encoder->bytes, PROFILE_PERIOD, profile->period);
    protobuf_number(&encoder->bytes, PROFILE_TIME, profile->time);
    protobuf_number(&encoder->bytes, PROFILE_DURATION, profile->duration);
    protobuf_number(&encoder->bytes, PROFILE_DROP_FRAMES, profile->drop_frames);
    protobuf_number(&encoder->bytes, PROFILE_KEEP_FRAMES, profile->keep_frames);
    protobuf_number(&encoder->bytes, PROFILE_DEFAULT_SAMPLE_TYPE, profile->default_sample_type);
    protobuf_number(&encoder->bytes, PROFILE_DOC_URL, profile->doc_url);
    vector_for_each(comment, &profile->comments)
        protobuf_number(&encoder->bytes, PROFILE_COMMENT, *comment);
}

static void put_profile(struct encoder *encoder, bool timestamps)
{
    const struct profile *profile = encoder->profile;
    bool has_time = values_have_time(profile);
    if (encoder->earlier.strings)
        protobuf_number(&encoder->bytes, PROFILE_DURATION, profile->duration);
    else
        put_header(encoder);
    if (has_time && !timestamps)
        put_samples_without_time(encoder);
    else if (profile->times.count)
        put_unpacked_samples(encoder);
    else
        put_samples(encoder, profile);
    for (uint32_t id = 0; id < interner_count(&profile->mappings); id++)
        put_mapping(encoder, id);
    for (uint32_t id = 0; id < interner_count(&profile->locations); id++)
        put_location(encoder, id);
    for (uint32_t id = 0; id < interner_count(&profile->functions); id++)
        put_function(encoder, id);
    for (uint32_t id = 0; id < interner_count(&profile->strings); id++)
        put_string(encoder, profile_string(profile, id));
    if (has_time && timestamps) {
        put_string(encoder, LABEL_TIMESTAMP);
        put_string(encoder, TIMESTAMP_UNIT);
    }
    flush(encoder, true);
}

int pprof_write(const struct profile *profile, const struct pprof_write_options *options,
                FILE *stream)
{
    CLEANUP(gzip_writer_deinit) struct gzip_writer gzip = {0};
    struct encoder encoder = {.profile = profile, .stream = stream, .sorts = options->sorted};
    if (options->gzip) {
        size_t size = profile->stacks.stored_bytes + profile->samples.stored_bytes +
                      profile->times.bytes.count;
        int result = gzip_writer_init(&gzip, stream, gzip_level_for(size));
        if (result < 0)
            return result;
        encoder.gzip = &gzip;
    }
    struct pprof_parts *parts = options->parts;
    if (parts) {
        encoder.earlier = *parts;
        parts->strings += interner_count(&profile->strings);
        parts->mappings += interner_count(&profile->mappings);
        parts->locations += interner_count(&profile->locations);
        parts->functions += interner_count(&profile->functions);
    }
    put_profile(&encoder, options->timestamps && !parts);
    vector_deinit(&encoder.bytes);
    return ferror(stream) ? -EIO : 0;
}

int pprof_encode(const struct profile *profile, const struct pprof_write_options *options,
                 byte_vector *bytes)
{
    AUTO_FCLOSE FILE *stream = file_open_vector(bytes);
    return pprof_write(profile, options, stream);
}
