/* Recordings to profiles, with this test program as the binary that is named. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/auxv.h>

#include "files/envelope.h"
#include "sandbox/spawner.h"
#include "symbols/locations.h"
#include "symbols/namer.h"
#include "symbols/worker/open_files.h"
#include "unit.h"

#define BIAS 0x7f0000000000ULL

int main(void);

static struct binary *open_self(void)
{
    struct binary *binary = NULL;
    assert_int_equal(binary_open("/proc/self/exe", &binary), 0);
    return binary;
}

static struct target_file *self_as_target(const struct binary *self)
{
    AUTO_CLOSE int descriptor = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
    struct stat status;
    assert_int_equal(fstat(descriptor, &status), 0);
    struct target_file *file = target_file_create("/bin/self", NULL, envelope_create(descriptor),
                                                  &status, FILE_SYSTEM_LOCAL);
    assert_true(target_file_set_build_id(file, self->build_id));
    return file;
}

static uint64_t elf_address_of_main(const struct binary *self)
{
    return (uintptr_t)main - getauxval(AT_ENTRY) + self->entry;
}

/* Takes the file. */
static uint32_t add_mapping(struct recording *recording, const char *path, struct target_file *file,
                            bool is_main)
{
    vector_push(&recording->mappings, {.start = BIAS,
                                       .end = BIAS + (1 << 30),
                                       .path = interner_add_text(&recording->strings, path),
                                       .is_main = is_main,
                                       .file = file,
                                       .bias = BIAS});
    return recording->mappings.count - 1;
}

static uint32_t add_frame(struct recording *recording, enum recorded_frame_kind kind,
                          uint32_t owner, uint64_t id)
{
    return recording_add_frame(recording, (struct recorded_frame){kind, owner, id, 0});
}

static void add_sample(struct recording *recording, const uint32_t *frames, size_t count,
                       int64_t time)
{
    struct profile_label label = {.key = interner_add_text(&recording->strings, LABEL_THREAD)};
    label.text = interner_add_text(&recording->strings, "worker");
    struct recorded_sample sample = {.time = time};
    sample.kernel_stack = interner_add(&recording->stacks, "", 0);
    sample.user_stack = interner_add(&recording->stacks, frames, count * sizeof(*frames));
    sample.labels = interner_add(&recording->label_sets, &label, sizeof(label));
    recording_add_sample(recording, sample, (int64_t[]){10, 70, 3});
}

static void init_profile(struct profile *profile)
{
    profile_init(profile);
    profile_add_sample_type(profile, "samples", "count");
    profile_add_sample_type(profile, "cpu", "nanoseconds");
}

/* Every frame's name, from the leaf on. The caller frees it. */
static char *describe_stack(const struct profile *profile, uint32_t id)
{
    char *text = must_strdup("");
    struct profile_stack stack = profile_stack(profile, id);
    for (size_t i = 0; i < stack.count; i++) {
        const struct profile_location *location = profile_location(profile, stack.locations[i]);
        for (uint32_t line = 0; line < location->line_count; line++) {
            AUTO_FREE char *before = text;
            uint32_t name = profile_function(profile, location->lines[line].function)->name;
            text = must_format("%s%s;", before, profile_string(profile, name));
        }
    }
    return text;
}

static struct recording *record_mixed_stack(void)
{
    struct recording *recording = recording_create(2);
    AUTO_BINARY struct binary *self = open_self();
    uint32_t gone = add_mapping(recording, "/lib/libgone.so", NULL, false);
    uint32_t program = add_mapping(recording, "/bin/self", self_as_target(self), true);
    uint32_t note = interner_add_text(&recording->strings, "[incomplete: test]");
    const uint32_t frames[] = {
        add_frame(recording, RECORDED_NATIVE, gone, BIAS + 0x1a2b0),
        add_frame(recording, RECORDED_UNMAPPED, 0, 0x1234),
        add_frame(recording, RECORDED_NATIVE, program, BIAS + elf_address_of_main(self)),
        add_frame(recording, RECORDED_NOTE, 0, note),
    };
    add_sample(recording, frames, ARRAY_COUNT(frames), 1000);
    add_sample(recording, frames, ARRAY_COUNT(frames), 2000);
    return recording;
}

TEST(recordings_add_up_in_one_profile)
{
    struct namer *namer = namer_create(&(struct naming_options){0});
    struct recording *recording = record_mixed_stack();
    CLEANUP(profile_deinit) struct profile profile;
    init_profile(&profile);
    for (int i = 0; i < 3; i++)
        assert_int_equal(namer_add(namer, recording, &profile), 0);

    assert_int_equal(profile_sample_count(&profile), 1);
    const struct profile_sample *sample = profile_sample(&profile, 0);
    AUTO_FREE char *stack = describe_stack(&profile, sample->stack);
    assert_string_equal(stack, "libgone.so+0x1a2b0;[unknown];main;[incomplete: test];");
    assert_memory_equal(profile_values(&profile, 0), ((int64_t[]){60, 420}), 16);
    assert_int_equal(sample->time, 0);
    assert_string_equal(
        profile_string(&profile, profile_find_label(&profile, sample->labels, LABEL_THREAD)->text),
        "worker");

    assert_int_equal(interner_count(&profile.mappings), 2);
    const struct profile_mapping *first = profile_mapping(&profile, 0);
    assert_string_equal(profile_string(&profile, first->file), "/bin/self");
    assert_string_equal(profile_string(&profile, first->build_id),
                        recording->mappings.items[1].file->build_id);
    assert_int_equal(first->flags, MAPPING_HAS_FUNCTIONS | MAPPING_HAS_FILENAMES |
                                       MAPPING_HAS_LINE_NUMBERS | MAPPING_HAS_INLINE_FRAMES);
    assert_int_equal(profile_mapping(&profile, 1)->flags, MAPPING_HAS_FUNCTIONS);
    assert_int_equal(namer_advice(namer)->count, 1);
    assert_non_null(
        strstr(namer_advice(namer)->items[0], "100% of samples lack names in /lib/libg"));
    recording_destroy(recording);
    namer_destroy(namer);
}

static void assert_main_is_named(struct namer *namer, struct recording *recording, bool is_draft)
{
    CLEANUP(profile_deinit) struct profile profile;
    init_profile(&profile);
    recording->is_draft = is_draft;
    assert_int_equal(namer_add(namer, recording, &profile), 0);
    uint32_t stack = profile_sample(&profile, 0)->stack;
    AUTO_FREE char *names = describe_stack(&profile, stack);
    assert_string_equal(names, "libgone.so+0x1a2b0;[unknown];main;[incomplete: test];");
    const struct profile_location *in_main =
        profile_location(&profile, profile_stack(&profile, stack).locations[2]);
    unsigned flags = profile_mapping(&profile, in_main->mapping)->flags;
    assert_int_equal((flags & MAPPING_HAS_LINE_NUMBERS) != 0, !is_draft);
    assert_true(is_draft || in_main->lines[0].line);
}

/* A draft that claimed to have lines would keep `symbolize` from adding them. */
TEST(a_draft_neither_claims_lines_nor_costs_a_later_profile_its_own)
{
    struct namer *namer = namer_create(&(struct naming_options){0});
    struct recording *recording = record_mixed_stack();
    for (int i = 0; i < 2; i++) {
        assert_main_is_named(namer, recording, true);
        assert_main_is_named(namer, recording, false);
    }
    recording_destroy(recording);
    namer_destroy(namer);
}

TEST(timed_samples_get_unix_times)
{
    struct namer *namer = namer_create(&(struct naming_options){.level = NAMING_NONE});
    struct recording *recording = record_mixed_stack();
    recording->is_timed = true;
    CLEANUP(profile_deinit) struct profile profile;
    init_profile(&profile);
    namer_add(namer, recording, &profile);
    assert_int_equal(profile_sample_count(&profile), 2);
    assert_int_equal(profile_sample(&profile, 1)->time, recording->unix_offset + 2000);
    assert_int_equal(profile_mapping(&profile, 0)->flags, 0);
    assert_int_equal(namer_advice(namer)->count, 0);
    recording_destroy(recording);
    namer_destroy(namer);
}

TEST(a_runtimes_frame_keeps_its_calls_and_a_sample_all_its_values)
{
    struct namer *namer = namer_create(&(struct naming_options){0});
    struct recording *recording = recording_create(3);
    uint32_t file = interner_add_text(&recording->strings, "Cart.java");
    const struct recorded_call calls[] = {
        {interner_add_text(&recording->strings, "Cart.price"), file, 12, .start_line = 10},
        {interner_add_text(&recording->strings, "Cart.total"), file, 31, .start_line = 30},
    };
    uint32_t frame =
        add_frame(recording, RECORDED_RUNTIME, interner_add_text(&recording->strings, "[java]"),
                  interner_add(&recording->calls, calls, sizeof(calls)));
    add_sample(recording, &frame, 1, 0);
    add_sample(recording, &frame, 1, 0);
    CLEANUP(profile_deinit) struct profile profile;
    init_profile(&profile);
    assert_int_equal(namer_add(namer, recording, &profile), -EINVAL);
    profile_add_sample_type(&profile, "faults", "count");
    assert_int_equal(namer_add(namer, recording, &profile), 0);

    assert_memory_equal(profile_values(&profile, 0), ((int64_t[]){20, 140, 6}), 24);
    uint32_t stack = profile_sample(&profile, 0)->stack;
    AUTO_FREE char *names = describe_stack(&profile, stack);
    assert_string_equal(names, "Cart.price;Cart.total;");
    const struct profile_location *location =
        profile_location(&profile, profile_stack(&profile, stack).locations[0]);
    assert_int_equal(location->lines[1].line, 31);
    assert_string_equal(
        profile_string(&profile, profile_mapping(&profile, location->mapping)->file), "[java]");
    recording_destroy(recording);
    namer_destroy(namer);
}

static size_t count_descriptors(void)
{
    DIR *directory = opendir("/proc/self/fd");
    size_t count = 0;
    while (directory && readdir(directory))
        count++;
    if (directory)
        closedir(directory);
    return count;
}

TEST(many_binaries_pin_few_descriptors)
{
    assert_int_equal(spawner_start(), 0);
    size_t before = count_descriptors();
    struct namer *namer = namer_create(&(struct naming_options){.level = NAMING_NAMES});
    CLEANUP(profile_deinit) struct profile profile;
    init_profile(&profile);
    for (int i = 0; i < 5 * OPEN_FILES_MAX_COUNT; i++) {
        struct recording *recording = record_mixed_stack();
        namer_add(namer, recording, &profile);
        recording_destroy(recording);
        assert_in_range(count_descriptors(), before, before + 2); /* the two workers' sockets */
    }
    assert_int_equal(profile_sample_count(&profile), 1);
    namer_destroy(namer);
    assert_int_equal(count_descriptors(), before);
}

TEST(a_hidden_frame_shows_only_under_one_that_reveals_it)
{
    CLEANUP(profile_deinit) struct profile profile;
    init_profile(&profile);
    struct symbol_frame frames[] = {
        {"work", "", "", .line = 1},
        {"panic", "", "", .reveals_caller = true},
        {"wrapper", "", "", .is_hidden = true},
        {"outer_wrapper", "", "", .is_hidden = true},
    };
    const char *expected[] = {"work;", "panic;wrapper;"};
    struct location_stack stack_in_progress = {0};
    for (size_t leaf = 0; leaf < ARRAY_COUNT(expected); leaf++) {
        location_stack_add(&stack_in_progress, &profile,
                           location_of_frames(&profile, PROFILE_NO_MAPPING, 1,
                                              &(symbol_frames){frames + leaf, 1, 1}, true));
        location_stack_add(&stack_in_progress, &profile,
                           location_of_frames(&profile, PROFILE_NO_MAPPING, 2,
                                              &(symbol_frames){frames + 2, 2, 2}, true));
        AUTO_FREE char *stack =
            describe_stack(&profile, location_stack_finish(&stack_in_progress, &profile));
        assert_string_equal(stack, expected[leaf]);
    }
    vector_deinit(&stack_in_progress.locations);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(recordings_add_up_in_one_profile),
        cmocka_unit_test(a_draft_neither_claims_lines_nor_costs_a_later_profile_its_own),
        cmocka_unit_test(timed_samples_get_unix_times),
        cmocka_unit_test(a_runtimes_frame_keeps_its_calls_and_a_sample_all_its_values),
        cmocka_unit_test(many_binaries_pin_few_descriptors),
        cmocka_unit_test(a_hidden_frame_shows_only_under_one_that_reveals_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
