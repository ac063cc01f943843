#include "unit.h"

#include <elf.h>
#include <errno.h>

#include "runtimes/go/binary/inlining.h"
#include "runtimes/go/binary/runtime.h"
#include "runtimes/go/symbols.h"
#include "support/go_image.h"

/* One for each layout of the table, and a release that does not exist yet. */
static const unsigned releases[] = {10, 12, 15, 16, 18, 20, 26, 99};

static struct binary *open_image(const struct go_image *image)
{
    struct binary *binary;
    struct span bytes = {image->bytes, sizeof(image->bytes)};
    assert_int_equal(binary_from_memory(bytes, "program", &binary), 0);
    return binary;
}

static struct binary *build(struct go_image_options options)
{
    struct go_image image;
    go_image_build(options, &image);
    return open_image(&image);
}

/* Such as "main.inner:31 (runtime.goexit:1)", with hidden frames in brackets. */
static void assert_frames(struct binary *binary, uint64_t address, const char *expected)
{
    struct go_symbols *symbols;
    AUTO_VECTOR symbol_frames frames = {0};
    char text[256] = "";
    assert_int_equal(go_symbols_open(binary, &symbols), 0);
    assert_int_equal(go_symbols_lookup(symbols, address, &frames), *expected != '\0');
    vector_for_each(frame, &frames) {
        assert_string_equal(frame->file, frame->line ? "/src/main.go" : "");
        size_t used = strlen(text);
        snprintf(text + used, sizeof(text) - used, frame->is_hidden ? "%s(%s:%u)" : "%s%s:%u",
                 used ? " " : "", frame->name, frame->line);
    }
    assert_string_equal(text, expected);
    go_symbols_destroy(symbols);
}

static void assert_names_everything(struct go_image_options options)
{
    AUTO_BINARY struct binary *binary = build(options);
    uint64_t outer = go_image_address(GO_IMAGE_OUTER, 0);
    assert_frames(binary, outer, "main.outer:11");
    assert_frames(binary, outer + 23, "main.middle:21 main.outer:11");
    assert_frames(binary, outer + 24, "main.inner:31 main.middle:21 main.outer:11");
    assert_frames(binary, outer + 47, "main.outer:12");
    assert_frames(binary, outer + 48, "");
    assert_frames(binary, GO_IMAGE_TEXT - 1, "");
    assert_frames(binary, go_image_address(GO_IMAGE_FUNCTION_COUNT, 0), "");
    assert_frames(binary, go_image_address(GO_IMAGE_GOEXIT, 0), "(runtime.goexit:1)");
    if (options.release >= 15)
        assert_frames(binary, go_image_address(GO_IMAGE_DEFERRETURN, 4), "(runtime.deferreturn:2)");
}

TEST(every_layout_gives_names_lines_and_inlined_frames)
{
    for (size_t i = 0; i < ARRAY_COUNT(releases); i++)
        assert_names_everything((struct go_image_options){.release = releases[i]});
}

TEST(tables_are_found_without_sections_and_through_relocations)
{
    for (size_t i = 0; i < ARRAY_COUNT(releases); i++)
        for (int way = 1; way <= 3 && releases[i] >= 13; way++)
            assert_names_everything((struct go_image_options){.release = releases[i],
                                                              .has_no_sections = way & 1,
                                                              .has_only_relocations = way & 2});
}

TEST(releases_before_inlining_data_keep_their_lines)
{
    AUTO_BINARY struct binary *binary = build((struct go_image_options){.release = 2});
    assert_frames(binary, go_image_address(GO_IMAGE_OUTER, 40), "main.outer:12");
}

TEST(each_frame_has_its_own_first_line)
{
    AUTO_BINARY struct binary *binary = build((struct go_image_options){.release = 20});
    struct go_symbols *symbols;
    AUTO_VECTOR symbol_frames frames = {0};
    assert_int_equal(go_symbols_open(binary, &symbols), 0);
    assert_true(go_symbols_lookup(symbols, go_image_address(GO_IMAGE_OUTER, 24), &frames));
    assert_int_equal(frames.count, 3);
    for (size_t i = 0; i < frames.count; i++)
        assert_int_equal(frames.items[i].start_line, 30 - 10 * i);
    go_symbols_destroy(symbols);
}

TEST(a_program_without_go_is_not_an_error)
{
    AUTO_BINARY struct binary *binary = NULL;
    struct go_symbols *symbols;
    assert_int_equal(binary_open("/bin/sh", &binary), 0);
    assert_int_equal(go_symbols_open(binary, &symbols), -ENOENT);
}

TEST(records_in_another_layout_than_the_magic_says_are_refused)
{
    struct go_image image;
    struct go_symbols *symbols;
    go_image_build((struct go_image_options){.release = 16}, &image);
    image.bytes[GO_IMAGE_TABLE] = 0xf2;
    AUTO_BINARY struct binary *binary = open_image(&image);
    assert_int_equal(go_symbols_open(binary, &symbols), -ENOEXEC);
}

TEST(unknown_inlining_data_costs_lines_but_not_names)
{
    struct go_image image;
    go_image_build((struct go_image_options){.release = 18}, &image);
    image.bytes[GO_IMAGE_TABLE] = 0xf1;
    AUTO_BINARY struct binary *binary = open_image(&image);
    assert_frames(binary, go_image_address(GO_IMAGE_OUTER, 24), "main.outer:0");
}

TEST(a_table_of_144_megabytes_is_read)
{
    AUTO_BINARY struct binary *binary = go_image_open_padded(144 << 20, false);
    assert_frames(binary, go_image_address(GO_IMAGE_OUTER, 24),
                  "main.inner:31 main.middle:21 main.outer:11");
}

TEST(a_loop_of_inlined_calls_over_slow_tables_is_given_up_early)
{
    AUTO_BINARY struct binary *binary = go_image_open_padded(GO_IMAGE_SLOW_BYTES, true);
    struct go_table table;
    struct go_inlining inlining;
    AUTO_VECTOR go_calls calls = {0};
    assert_int_equal(go_table_init(&table, binary), 0);
    go_inlining_init(&inlining, &table);
    assert_non_null(inlining.layout);
    /* The second node's call moves into that node's own code. */
    ((uint8_t *)binary->image.bytes.data)[inlining.data_base + 0x10 + 16 + 8] = 24;

    uint64_t earlier_work = table.work;
    assert_true(go_calls_at(&inlining, &table, go_image_address(GO_IMAGE_OUTER, 24), &calls));
    assert_in_range(table.work - earlier_work, 32 << 20, 48 << 20);
    assert_int_equal(calls.count, 1);
    assert_string_equal(calls.items[0].name, "main.outer");
    assert_int_equal(calls.items[0].line, 0);
    go_table_deinit(&table);
}

static bool read_runtime(struct go_image_options options, struct go_runtime *runtime)
{
    AUTO_BINARY struct binary *binary = build(options);
    struct go_table table;
    assert_int_equal(go_table_init(&table, binary), 0);
    bool is_known = go_runtime_read(&table, runtime);
    go_table_deinit(&table);
    return is_known;
}

/* The image has offsets that no real release has, so these cannot come from a table. */
TEST(the_runtime_layout_comes_from_the_binary)
{
    for (size_t i = 0; i < 2 * ARRAY_COUNT(releases); i++) {
        struct go_image_options options = {
            .release = releases[i / 2], .has_only_relocations = i % 2, .is_plugin = i % 2};
        struct go_runtime runtime;
        assert_true(read_runtime(options, &runtime));
        assert_int_equal(runtime.tls.offset, -40);
        assert_int_equal(runtime.layout.m_goroutine, GO_IMAGE_CURG);
        assert_int_equal(runtime.layout.g_saved_link, 96);
        assert_int_equal(runtime.layout.g_labels, GO_IMAGE_LABELS);
        assert_int_equal(runtime.layout.label_format,
                         options.release < 24 ? GO_LABELS_MAP : GO_LABELS_SLICE);
    }
}

TEST(a_future_runtime_loses_what_fails_the_checks)
{
    struct go_runtime runtime;
    assert_false(read_runtime((struct go_image_options){99, .has_moved_m = true}, &runtime));
    assert_true(read_runtime((struct go_image_options){99, .has_strange_labels = true}, &runtime));
    assert_true(runtime.has_unknown_labels);
    assert_int_equal(runtime.layout.label_format, GO_LABELS_NONE);
}

static struct go_tls_slot tls_slot_of(uint16_t machine, const void *code, size_t size)
{
    struct go_image image;
    struct go_tls_slot slot;
    go_image_build((struct go_image_options){.release = 26}, &image);
    memcpy(image.bytes + offsetof(Elf64_Ehdr, e_machine), &machine, sizeof(machine));
    memcpy(image.bytes + GO_IMAGE_TEXT, code, size);
    AUTO_BINARY struct binary *binary = open_image(&image);
    assert_true(go_decode_tls_slot(binary, GO_IMAGE_TEXT, &slot));
    return slot;
}

TEST(the_slot_of_g_is_found_however_it_was_linked)
{
    const uint8_t x86_constant[] = {0x48, 0xc7, 0xc1, 0xf0, 0xff, 0xff, 0xff, 0x64};
    const uint8_t x86_loaded[] = {0x48, 0x8b, 0x0d, 0x00, 0x10, 0x00, 0x00, 0x64};
    const uint32_t arm64_constant[] = {0xb4000080, 0xd53bd040, 0xd280021b, 0xf87b681c};
    const uint32_t arm64_two_halves[] = {0xd53bd040, 0xd2a0003b, 0xf280041b};
    const uint32_t arm64_loaded[] = {0xd53bd040, 0xd000001b, 0xf9400f7b};
    assert_int_equal(tls_slot_of(EM_X86_64, x86_constant, 8).offset, -16);
    assert_int_equal(tls_slot_of(EM_X86_64, x86_loaded, 8).offset_address, GO_IMAGE_TEXT + 0x1007);
    assert_int_equal(tls_slot_of(EM_AARCH64, arm64_constant, 16).offset, 16);
    assert_int_equal(tls_slot_of(EM_AARCH64, arm64_two_halves, 12).offset, 0x10020);
    assert_int_equal(tls_slot_of(EM_AARCH64, arm64_loaded, 12).offset_address, 0x2018);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_layout_gives_names_lines_and_inlined_frames),
        cmocka_unit_test(tables_are_found_without_sections_and_through_relocations),
        cmocka_unit_test(releases_before_inlining_data_keep_their_lines),
        cmocka_unit_test(each_frame_has_its_own_first_line),
        cmocka_unit_test(a_program_without_go_is_not_an_error),
        cmocka_unit_test(records_in_another_layout_than_the_magic_says_are_refused),
        cmocka_unit_test(unknown_inlining_data_costs_lines_but_not_names),
        cmocka_unit_test(a_table_of_144_megabytes_is_read),
        cmocka_unit_test(a_loop_of_inlined_calls_over_slow_tables_is_given_up_early),
        cmocka_unit_test(the_runtime_layout_comes_from_the_binary),
        cmocka_unit_test(a_future_runtime_loses_what_fails_the_checks),
        cmocka_unit_test(the_slot_of_g_is_found_however_it_was_linked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
