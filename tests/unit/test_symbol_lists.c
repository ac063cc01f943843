/* The lists that the kernel and runtimes keep of their code. */
#include <inttypes.h>

#include "base/line_reader.h"
#include "support/memory_file.h"
#include "symbols/jit/jitdump.h"
#include "symbols/jit/perf_map.h"
#include "symbols/kernel/kallsyms.h"
#include "unit.h"

static void assert_kernel_name(struct kallsyms *symbols, uint64_t address, const char *expected)
{
    struct kallsyms_function function = {.name = "", .owner = ""};
    kallsyms_find(symbols, address, &function);
    AUTO_FREE char *found = must_format("%s/%s", function.owner, function.name);
    assert_string_equal(found, expected);
}

TEST(a_kernel_function_ends_where_its_text_does)
{
    AUTO_CLOSE int list = text_file("1000 T _stext\n1000 t startup\n1100 T __pfx_read\n"
                                    "1110 t __do_read\n1110 T read\n1200 D table\n1300 T last\n"
                                    "1400 T _etext\n2000 t boot_only\n2100 T _einittext\n"
                                    "9040 t send\t[dummy]\n9000 t open\t[dummy]\n"
                                    "5000 t bpf_prog_00_run\t[bpf]\n");
    AUTO_CLOSE int modules = text_file("dummy 8192 0 - Live 0x9000 (E)\n");
    CLEANUP(range_index_deinit) struct range_index extents = {0};
    kallsyms_read_module_extents(modules, &extents);
    range_index_add(&extents, 0x5000, 0x5020, 0);
    CLEANUP(kallsyms_deinit) struct kallsyms symbols = {0};
    kallsyms_read(&symbols, list, &extents, true);

    assert_kernel_name(&symbols, 0xfff, "/");
    assert_kernel_name(&symbols, 0x1000, "/startup");
    assert_kernel_name(&symbols, 0x11ff, "/read");
    assert_kernel_name(&symbols, 0x1200, "/");
    assert_kernel_name(&symbols, 0x13ff, "/last");
    assert_kernel_name(&symbols, 0x1400, "/");
    assert_kernel_name(&symbols, 0x2010, "/");
    assert_kernel_name(&symbols, 0x501f, "bpf/bpf_prog_00_run");
    assert_kernel_name(&symbols, 0x5020, "/");
    assert_kernel_name(&symbols, 0x903f, "dummy/open");
    assert_kernel_name(&symbols, 0xafff, "dummy/send");
    assert_kernel_name(&symbols, 0xb000, "/");
}

TEST(the_kernels_own_functions_can_be_left_out)
{
    AUTO_CLOSE int list = text_file("1000 T _stext\n1110 T read\n1400 T _etext\n"
                                    "9040 t send\t[dummy]\n9000 t open\t[dummy]\n");
    CLEANUP(kallsyms_deinit) struct kallsyms symbols = {0};
    kallsyms_read(&symbols, list, &(struct range_index){0}, false);
    assert_kernel_name(&symbols, 0x1110, "/");
    assert_kernel_name(&symbols, 0x903f, "dummy/open");
    assert_kernel_name(&symbols, 0x9040, "dummy/send");
}

TEST(hidden_kernel_addresses_name_nothing)
{
    AUTO_CLOSE int list = text_file("0000 T _stext\n0000 t startup\n");
    CLEANUP(kallsyms_deinit) struct kallsyms symbols = {0};
    kallsyms_read(&symbols, list, &(struct range_index){0}, true);
    assert_int_equal(symbols.text_start, 0);
    assert_kernel_name(&symbols, 0, "/");
}

TEST(a_perf_map_is_read_as_it_grows_and_its_last_line_wins)
{
    AUTO_CLOSE int file = text_file("1000 100 old one\nrubbish\n0x2000 0x10 int Hot.run(int)\r\n"
                                    "ffffffffffffffff 10 wraps\n1080 100 ne");
    CLEANUP(perf_map_deinit) struct perf_map map = {0};
    perf_map_update(&map, file);
    assert_string_equal(perf_map_name(&map, file, 0x1090), "old one");
    assert_string_equal(perf_map_name(&map, file, 0x200f), "int Hot.run(int)");
    assert_null(perf_map_name(&map, file, 0x2010));
    assert_null(perf_map_name(&map, file, 2));

    dprintf(file, "w\n3000 10 %0*d\nf00 110 newest\n", 3 * LINE_READER_SIZE, 0);
    perf_map_update(&map, file);
    assert_string_equal(perf_map_name(&map, file, 0x1090), "new");
    assert_string_equal(perf_map_name(&map, file, 0x1000), "newest");
    assert_null(perf_map_name(&map, file, 0x3000));
}

TEST(a_huge_perf_map_keeps_its_newest_lines)
{
    AUTO_CLOSE int file = text_file("");
    AUTO_FCLOSE FILE *stream = fdopen(dup(file), "w");
    uint64_t last = PERF_MAP_MAX_LINES + 10;
    for (uint64_t address = 1; address <= last; address++)
        fprintf(stream, "%" PRIx64 " 1 f\n", address);
    fflush(stream);
    CLEANUP(perf_map_deinit) struct perf_map map = {0};
    perf_map_update(&map, file);
    assert_true(map.code.ranges.count <= PERF_MAP_MAX_LINES);
    assert_null(perf_map_name(&map, file, 1));
    assert_string_equal(perf_map_name(&map, file, last - 1000), "f");
}

static void add_record(int file, uint64_t type, uint64_t time, const uint64_t words[6])
{
    append_to_file(file, (uint64_t[]){type | 64ULL << 32, time}, 16);
    append_to_file(file, words, 48);
}

static const char *jitted_name(struct jitdump *dump, int file, uint64_t address, int64_t time)
{
    const struct jitted_code *code = jitdump_find(dump, address, time);
    struct symbol_frame frame;
    return code && jitdump_describe(dump, file, code, address, &frame) ? frame.name : "";
}

TEST(a_jitdump_answers_for_the_moment_asked_about)
{
    AUTO_CLOSE int file = memory_file((uint32_t[10]){0x4a695444, 1, 40}, 40);
    add_record(file, 0, 10, (uint64_t[]){0, 0x1000, 0x1000, 0x100, 1, 'a'});
    add_record(file, 1, 20, (uint64_t[]){0, 0x2000, 0x1000, 0x2000, 0x100, 1});
    CLEANUP(jitdump_deinit) struct jitdump dump = {0};
    jitdump_update(&dump, file);
    add_record(file, 0, 30, (uint64_t[]){0, 0x1000, 0x1000, 0x80, 2, 'b'});
    add_record(file, 1, 40, (uint64_t[]){0, 0x3000, 0x2000, 0x3000, 0x100, 1});
    append_to_file(file, (uint64_t[]){500ULL << 32, 50, 0, 0x3000, 0x3000, 0x100, 3, 'c'}, 64);
    jitdump_update(&dump, file);

    assert_string_equal(jitted_name(&dump, file, 0x1010, 5), "");
    assert_string_equal(jitted_name(&dump, file, 0x1010, 15), "a");
    assert_string_equal(jitted_name(&dump, file, 0x1010, 25), "");
    assert_string_equal(jitted_name(&dump, file, 0x2010, 25), "a");
    assert_string_equal(jitted_name(&dump, file, 0x1010, 35), "b");
    assert_string_equal(jitted_name(&dump, file, 0x1090, 35), "");
    assert_string_equal(jitted_name(&dump, file, 0x3010, 55), "a");
    assert_string_equal(jitted_name(&dump, file, 0x1010, 0), "b");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_kernel_function_ends_where_its_text_does),
        cmocka_unit_test(the_kernels_own_functions_can_be_left_out),
        cmocka_unit_test(hidden_kernel_addresses_name_nothing),
        cmocka_unit_test(a_perf_map_is_read_as_it_grows_and_its_last_line_wins),
        cmocka_unit_test(a_huge_perf_map_keeps_its_newest_lines),
        cmocka_unit_test(a_jitdump_answers_for_the_moment_asked_about),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
