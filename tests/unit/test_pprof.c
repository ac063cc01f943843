#include "unit.h"

#include <inttypes.h>

#include "profile/formats/gzip.h"
#include "profile/formats/pprof.h"
#include "profile/merge.h"
#include "profile/values.h"

/* Of any size, so that every length of varint comes up. */
static uint64_t random_number(uint64_t *seed)
{
    uint64_t high = next_random(seed) << 32;
    uint64_t bits = high ^ next_random(seed);
    return bits >> next_random(seed) % 64;
}

static uint32_t random_string(struct profile *profile, uint64_t *seed)
{
    static const char *const pieces[] = {"a", "main.", "<T>", " ", "\n", "é", "語", "\U0001f525"};
    char text[1024] = "";
    char *end = text;
    for (uint64_t count = next_random(seed) % (next_random(seed) % 8 ? 4 : 200); count > 0; count--)
        end = stpcpy(end, pieces[next_random(seed) % ARRAY_COUNT(pieces)]);
    return profile_add_string(profile, text);
}

static uint32_t random_location(struct profile *profile, uint64_t *seed)
{
    struct profile_mapping mapping = {.start = random_number(seed)};
    mapping.limit = random_number(seed);
    mapping.file_offset = random_number(seed);
    mapping.file = random_string(profile, seed);
    mapping.build_id = random_string(profile, seed);
    mapping.flags = next_random(seed) % 16;
    struct profile_line lines[4];
    size_t line_count = next_random(seed) % 5;
    for (size_t i = 0; i < line_count; i++) {
        struct profile_function function = {.start_line = random_number(seed)};
        function.name = random_string(profile, seed);
        function.system_name = random_string(profile, seed);
        function.file = random_string(profile, seed);
        lines[i].function = profile_add_function(profile, &function);
        lines[i].line = random_number(seed);
        lines[i].column = next_random(seed) % 200;
    }
    uint32_t mapped =
        next_random(seed) % 4 ? profile_add_mapping(profile, &mapping) : PROFILE_NO_MAPPING;
    return profile_add_location(profile, mapped, random_number(seed), lines, line_count);
}

static void add_random_sample(struct profile *profile, uint64_t *seed)
{
    uint32_t locations[300];
    size_t depth = next_random(seed) % (next_random(seed) % 8 ? 6 : ARRAY_COUNT(locations));
    for (size_t i = 0; i < depth; i++)
        locations[i] = i % 3 == 2 ? locations[0] : random_location(profile, seed);
    struct profile_label labels[2] = {{.key = random_string(profile, seed)}};
    labels[0].text = random_string(profile, seed);
    labels[1].key = random_string(profile, seed);
    labels[1].unit = random_string(profile, seed);
    labels[1].number = (int64_t)random_number(seed);
    struct profile_sample sample = {.stack = profile_add_stack(profile, locations, depth)};
    sample.labels = profile_add_labels(profile, labels, next_random(seed) % 3);
    sample.time = next_random(seed) % 2 ? (int64_t)(random_number(seed) >> 1) : 0;
    int64_t values[3];
    for (size_t i = 0; i < ARRAY_COUNT(values); i++)
        values[i] = (int64_t)random_number(seed);
    profile_add_sample(profile, sample, values);
}

static void make_random(struct profile *profile, uint64_t seed)
{
    static const char *const types[] = {"samples", "cpu", "space"};
    profile_init(profile);
    for (size_t i = 0, count = 1 + next_random(&seed) % 3; i < count; i++)
        profile_add_sample_type(profile, types[i], "count");
    profile->period_type.type = random_string(profile, &seed);
    profile->period_type.unit = random_string(profile, &seed);
    profile->period = (int64_t)random_number(&seed);
    profile->time = (int64_t)random_number(&seed);
    profile->duration = (int64_t)random_number(&seed);
    profile->default_sample_type = profile->sample_types.items[0].type;
    profile->drop_frames = random_string(profile, &seed);
    profile->keep_frames = random_string(profile, &seed);
    profile->doc_url = random_string(profile, &seed);
    vector_push(&profile->comments, profile_add_string(profile, "a comment"));
    for (uint64_t count = next_random(&seed) % 40; count > 0; count--)
        add_random_sample(profile, &seed);
}

static void describe_location(FILE *stream, const struct profile *profile, uint32_t id)
{
    const struct profile_location *location = profile_location(profile, id);
    fprintf(stream, "at %" PRIx64, location->address);
    if (location->mapping != PROFILE_NO_MAPPING) {
        const struct profile_mapping *mapping = profile_mapping(profile, location->mapping);
        fprintf(stream, " in %" PRIx64 " %" PRIx64 " %" PRIx64 " %" PRIx64 " %s|%s", mapping->start,
                mapping->limit, mapping->file_offset, mapping->flags,
                profile_string(profile, mapping->file), profile_string(profile, mapping->build_id));
    }
    for (const struct profile_line *line = location->lines;
         line < location->lines + location->line_count; line++) {
        const struct profile_function *function = profile_function(profile, line->function);
        fprintf(stream, " %s|%s|%s|%u %u:%u", profile_string(profile, function->name),
                profile_string(profile, function->system_name),
                profile_string(profile, function->file), function->start_line, line->line,
                line->column);
    }
}

/* Everything in a profile, without its IDs. */
static char *describe(const struct profile *profile)
{
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    uint32_t strings[] = {profile->period_type.type,    profile->period_type.unit,
                          profile->default_sample_type, profile->drop_frames,
                          profile->keep_frames,         profile->doc_url,
                          profile->comments.items[0]};
    for (size_t i = 0; i < ARRAY_COUNT(strings); i++)
        fprintf(stream, "%s|", profile_string(profile, strings[i]));
    fprintf(stream, "%" PRId64 " %" PRId64 " %" PRId64 "\n", profile->period, profile->time,
            profile->duration);
    for (uint32_t id = 0; id < profile_sample_count(profile); id++) {
        const struct profile_sample *sample = profile_sample(profile, id);
        for (size_t i = 0; i < profile->sample_types.count; i++)
            fprintf(stream, "%s=%" PRId64 " ", values_type(profile, i),
                    profile_values(profile, id)[i]);
        struct profile_labels labels = profile_labels(profile, sample->labels);
        for (const struct profile_label *label = labels.items; label < labels.items + labels.count;
             label++)
            fprintf(stream, "%s=%s|%" PRId64 "|%s ", profile_string(profile, label->key),
                    profile_string(profile, label->text), label->number,
                    profile_string(profile, label->unit));
        struct profile_stack stack = profile_stack(profile, sample->stack);
        for (size_t i = 0; i < stack.count; i++)
            describe_location(stream, profile, stack.locations[i]);
        fprintf(stream, " when %" PRId64 "\n", sample->time);
    }
    fclose(stream);
    return text;
}

static byte_vector encode(const struct profile *profile, struct pprof_write_options options)
{
    byte_vector bytes = {0};
    FILE *stream = open_memstream((char **)&bytes.items, &bytes.count);
    assert_int_equal(pprof_write(profile, &options, stream), 0);
    fclose(stream);
    return bytes;
}

static void write_and_read(const struct profile *profile, struct pprof_write_options options,
                           struct profile *result)
{
    AUTO_VECTOR byte_vector bytes = encode(profile, options);
    profile_init(result);
    assert_int_equal(pprof_read((struct span){bytes.items, bytes.count}, result, NULL), 0);
}

TEST(random_profiles_survive_a_round_trip_and_a_copy)
{
    for (uint64_t seed = 1; seed <= 150; seed++) {
        CLEANUP(profile_deinit) struct profile written;
        CLEANUP(profile_deinit) struct profile read;
        CLEANUP(profile_deinit) struct profile copy;
        make_random(&written, seed);
        write_and_read(&written, (struct pprof_write_options){true, .gzip = seed % 2}, &read);
        profile_init(&copy);
        assert_int_equal(profile_merge(&copy, &written, NULL), 0);
        AUTO_FREE char *expected = describe(&written);
        AUTO_FREE char *of_read = describe(&read);
        AUTO_FREE char *of_copy = describe(&copy);
        assert_string_equal(of_read, expected);
        assert_string_equal(of_copy, expected);
    }
}

static void make_timed(struct profile *profile, const char *name)
{
    profile_init(profile);
    profile_add_sample_type(profile, "samples", "count");
    uint32_t location = profile_add_named_location(profile, name);
    struct profile_sample sample = {.stack = profile_add_stack(profile, &location, 1),
                                    .labels = profile_add_labels(profile, NULL, 0)};
    for (sample.time = 1; sample.time <= 3; sample.time++)
        profile_add_sample(profile, sample, &sample.time);
}

TEST(samples_merge_when_time_is_not_kept)
{
    CLEANUP(profile_deinit) struct profile written;
    CLEANUP(profile_deinit) struct profile read;
    make_timed(&written, "main");
    write_and_read(&written, (struct pprof_write_options){0}, &read);
    assert_int_equal(profile_sample_count(&read), 1);
    assert_int_equal(profile_sample(&read, 0)->time, 0);
    assert_int_equal(profile_values(&read, 0)[0], 1 + 2 + 3);
}

TEST(a_name_cut_inside_a_character_becomes_valid)
{
    CLEANUP(profile_deinit) struct profile written;
    CLEANUP(profile_deinit) struct profile read;
    make_timed(&written, "\xff語\xe8\xaa");
    write_and_read(&written, (struct pprof_write_options){0}, &read);
    assert_string_equal(profile_string(&read, profile_function(&read, 0)->name),
                        "\ufffd語\ufffd\ufffd");
}

static void assert_refused(const void *data, size_t size, const char *cause)
{
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile);
    struct error error = {""};
    assert_true(pprof_read((struct span){data, size}, &profile, &error) < 0);
    if (!strstr(error.message, cause))
        fail_msg("'%s' does not say '%s'", error.message, cause);
}

TEST(a_file_cut_anywhere_is_refused)
{
    CLEANUP(profile_deinit) struct profile profile;
    make_timed(&profile, "main");
    for (int gzip = 0; gzip < 2; gzip++) {
        AUTO_VECTOR byte_vector bytes =
            encode(&profile, (struct pprof_write_options){true, .gzip = gzip});
        for (size_t size = 2; size < bytes.count; size++)
            assert_refused(bytes.items, size, gzip ? "cut short" : "damaged");
    }
}

#define ONE_TYPE "\x32\x00\x0a\x00"
#define ASSERT_REFUSED(bytes, cause) assert_refused(bytes, sizeof(bytes) - 1, cause)

TEST(broken_references_are_named)
{
    ASSERT_REFUSED("\x32\x00", "no sample types");
    ASSERT_REFUSED("\x32\x01x\x0a\x00", "first string");
    ASSERT_REFUSED("\x32\x00\x0a\x02\x08\x07", "string 7 is missing");
    ASSERT_REFUSED(ONE_TYPE "\x12\x04\x08\x09\x10\x01", "location 9 is missing");
    ASSERT_REFUSED(ONE_TYPE "\x12\x04\x10\x01\x10\x01", "2 values for 1 sample types");
    ASSERT_REFUSED(ONE_TYPE "\x22\x06\x08\x01\x22\x02\x08\x05", "function 5 is missing");
    ASSERT_REFUSED(ONE_TYPE "\x2a\x02\x08\x01\x2a\x02\x08\x01", "used twice");
    ASSERT_REFUSED(ONE_TYPE "\x48\x01\x48\x02", "joined");
}

TEST(a_bomb_stops_at_the_limit)
{
    static const uint8_t zeroes[1 << 20];
    AUTO_FREE char *member = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&member, &size);
    CLEANUP(gzip_writer_deinit) struct gzip_writer writer;
    assert_int_equal(gzip_writer_init(&writer, stream, Z_BEST_COMPRESSION), 0);
    gzip_write(&writer, (struct span){zeroes, sizeof(zeroes)}, true);
    fclose(stream);
    AUTO_VECTOR byte_vector bomb = {0};
    for (int i = 0; i < 128; i++)
        vector_append(&bomb, member, size);
    assert_refused(bomb.items, bomb.count, "more than the limit");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_profiles_survive_a_round_trip_and_a_copy),
        cmocka_unit_test(samples_merge_when_time_is_not_kept),
        cmocka_unit_test(a_name_cut_inside_a_character_becomes_valid),
        cmocka_unit_test(a_file_cut_anywhere_is_refused),
        cmocka_unit_test(broken_references_are_named),
        cmocka_unit_test(a_bomb_stops_at_the_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
