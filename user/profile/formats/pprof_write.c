#include <errno.h>

#include "base/text.h"
#include "profile/formats/gzip.h"
#include "profile/formats/pprof.h"
#include "profile/formats/pprof_fields.h"
#include "profile/values.h"

enum {
    LONGEST_VARINT = 10,
    FLUSH_SIZE = 32768,
    /* Above this many bytes of stacks, compression's CPU time matters more than its last tenth. */
    LARGE_PROFILE = 1 << 20,
    THOROUGH_LEVEL = 6,
    QUICK_LEVEL = 2,
};

struct encoder {
    const struct profile *profile;
    byte_vector bytes;
    FILE *stream;
    struct gzip_writer *gzip; /* or NULL */
};

static size_t encode_varint(uint8_t *bytes, uint64_t value)
{
    size_t size = 0;
    for (; value >= 0x80; value >>= 7)
        bytes[size++] = value | 0x80;
    bytes[size++] = value;
    return size;
}

static void put_varint(struct encoder *encoder, uint64_t value)
{
    vector_reserve(&encoder->bytes, encoder->bytes.count + LONGEST_VARINT);
    encoder->bytes.count += encode_varint(encoder->bytes.items + encoder->bytes.count, value);
}

static void put_number(struct encoder *encoder, unsigned field, uint64_t value)
{
    if (!value)
        return;
    put_varint(encoder, field << 3 | WIRE_VARINT);
    put_varint(encoder, value);
}

/* Opens a field that has a length. Returns where its contents start, for end_field. */
static size_t begin_field(struct encoder *encoder, unsigned field)
{
    put_varint(encoder, field << 3 | WIRE_BYTES);
    put_varint(encoder, 0);
    return encoder->bytes.count;
}

static void end_field(struct encoder *encoder, size_t start)
{
    size_t size = encoder->bytes.count - start;
    uint8_t length[LONGEST_VARINT];
    size_t extra = encode_varint(length, size) - 1;
    if (extra) {
        vector_resize(&encoder->bytes, encoder->bytes.count + extra);
        memmove(encoder->bytes.items + start + extra, encoder->bytes.items + start, size);
    }
    memcpy(encoder->bytes.items + start - 1, length, extra + 1);
}

static void flush(struct encoder *encoder, bool is_last)
{
    if (encoder->gzip)
        gzip_write(encoder->gzip, (struct span){encoder->bytes.items, encoder->bytes.count},
                   is_last);
    else if (encoder->bytes.count)
        fwrite(encoder->bytes.items, 1, encoder->bytes.count, encoder->stream);
    encoder->bytes.count = 0;
}

/* Ends a field of the outermost message, after which nothing before it will be patched. */
static void end_entry(struct encoder *encoder, size_t start)
{
    end_field(encoder, start);
    if (encoder->bytes.count >= FLUSH_SIZE)
        flush(encoder, false);
}

static void put_string(struct encoder *encoder, const char *text)
{
    static const char replacement[] = "\uFFFD";
    size_t start = begin_field(encoder, PROFILE_STRING);
    while (*text) {
        size_t valid = 0;
        for (size_t length; (length = text_character_length(text + valid));)
            valid += length;
        vector_append(&encoder->bytes, text, valid);
        text += valid;
        if (*text) {
            vector_append(&encoder->bytes, replacement, strlen(replacement));
            text++;
        }
    }
    end_entry(encoder, start);
}

static void put_value_type(struct encoder *encoder, unsigned field, struct profile_value_type type)
{
    size_t start = begin_field(encoder, field);
    put_number(encoder, VALUE_TYPE_TYPE, type.type);
    put_number(encoder, VALUE_TYPE_UNIT, type.unit);
    end_entry(encoder, start);
}

static void put_label(struct encoder *encoder, const struct profile_label *label)
{
    size_t start = begin_field(encoder, SAMPLE_LABEL);
    put_number(encoder, LABEL_KEY, label->key);
    put_number(encoder, LABEL_TEXT, label->text);
    put_number(encoder, LABEL_NUMBER, label->number);
    put_number(encoder, LABEL_UNIT, label->unit);
    end_field(encoder, start);
}

static void put_sample(struct encoder *encoder, struct profile_sample sample, const int64_t *values)
{
    const struct profile *profile = encoder->profile;
    size_t start = begin_field(encoder, PROFILE_SAMPLE);

    struct profile_stack stack = profile_stack(profile, sample.stack);
    size_t packed = begin_field(encoder, SAMPLE_LOCATIONS);
    for (size_t i = 0; i < stack.count; i++)
        put_varint(encoder, stack.locations[i] + 1);
    end_field(encoder, packed);

    packed = begin_field(encoder, SAMPLE_VALUES);
    for (size_t i = 0; i < profile->sample_types.count; i++)
        put_varint(encoder, values[i]);
    end_field(encoder, packed);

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

static void put_samples(struct encoder *encoder, const struct profile *holder)
{
    for (uint32_t id = 0; id < profile_sample_count(holder); id++)
        put_sample(encoder, *profile_sample(holder, id), profile_values(holder, id));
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
    size_t start = begin_field(encoder, PROFILE_MAPPING);
    put_number(encoder, MAPPING_ID, id + 1);
    put_number(encoder, MAPPING_START, mapping->start);
    put_number(encoder, MAPPING_LIMIT, mapping->limit);
    put_number(encoder, MAPPING_FILE_OFFSET, mapping->file_offset);
    put_number(encoder, MAPPING_FILE, mapping->file);
    put_number(encoder, MAPPING_BUILD_ID, mapping->build_id);
    for (unsigned flag = 0; flag < MAPPING_FLAG_COUNT; flag++)
        put_number(encoder, MAPPING_FIRST_FLAG + flag, mapping->flags >> flag & 1);
    end_entry(encoder, start);
}

static void put_location(struct encoder *encoder, uint32_t id)
{
    const struct profile_location *location = profile_location(encoder->profile, id);
    size_t start = begin_field(encoder, PROFILE_LOCATION);
    put_number(encoder, LOCATION_ID, id + 1);
    if (location->mapping != PROFILE_NO_MAPPING)
        put_number(encoder, LOCATION_MAPPING, location->mapping + 1);
    put_number(encoder, LOCATION_ADDRESS, location->address);
    for (uint32_t i = 0; i < location->line_count; i++) {
        size_t line = begin_field(encoder, LOCATION_LINE);
        put_number(encoder, LINE_FUNCTION, location->lines[i].function + 1);
        put_number(encoder, LINE_NUMBER, location->lines[i].line);
        put_number(encoder, LINE_COLUMN, location->lines[i].column);
        end_field(encoder, line);
    }
    end_entry(encoder, start);
}

static void put_function(struct encoder *encoder, uint32_t id)
{
    const struct profile_function *function = profile_function(encoder->profile, id);
    size_t start = begin_field(encoder, PROFILE_FUNCTION);
    put_number(encoder, FUNCTION_ID, id + 1);
    put_number(encoder, FUNCTION_NAME, function->name);
    put_number(encoder, FUNCTION_SYSTEM_NAME, function->system_name);
    put_number(encoder, FUNCTION_FILE, function->file);
    put_number(encoder, FUNCTION_START_LINE, function->start_line);
    end_entry(encoder, start);
}

static void put_header(struct encoder *encoder)
{
    const struct profile *profile = encoder->profile;
    vector_for_each(type, &profile->sample_types)
        put_value_type(encoder, PROFILE_SAMPLE_TYPE, *type);
    if (profile->period_type.type || profile->period_type.unit)
        put_value_type(encoder, PROFILE_PERIOD_TYPE, profile->period_type);
    put_number(encoder, PROFILE_PERIOD, profile->period);
    put_number(encoder, PROFILE_TIME, profile->time);
    put_number(encoder, PROFILE_DURATION, profile->duration);
    put_number(encoder, PROFILE_DROP_FRAMES, profile->drop_frames);
    put_number(encoder, PROFILE_KEEP_FRAMES, profile->keep_frames);
    put_number(encoder, PROFILE_DEFAULT_SAMPLE_TYPE, profile->default_sample_type);
    put_number(encoder, PROFILE_DOC_URL, profile->doc_url);
    vector_for_each(comment, &profile->comments)
        put_number(encoder, PROFILE_COMMENT, *comment);
}

static void put_profile(struct encoder *encoder, bool timestamps)
{
    const struct profile *profile = encoder->profile;
    bool has_time = values_have_time(profile);
    put_header(encoder);
    if (has_time && !timestamps)
        put_samples_without_time(encoder);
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
    struct encoder encoder = {.profile = profile, .stream = stream};
    if (options->gzip) {
        bool is_large =
            profile->stacks.stored_bytes + profile->samples.stored_bytes > LARGE_PROFILE;
        int result = gzip_writer_init(&gzip, stream, is_large ? QUICK_LEVEL : THOROUGH_LEVEL);
        if (result < 0)
            return result;
        encoder.gzip = &gzip;
    }
    put_profile(&encoder, options->timestamps);
    vector_deinit(&encoder.bytes);
    return ferror(stream) ? -EIO : 0;
}
