/* Compressed sections, the index of ranges, and the demangler. */
#include <elf.h>
#include <errno.h>
#include <zlib.h>
#include <zstd.h>

#include "base/range_index.h"
#include "binary/section.h"
#include "symbols/worker/demangle.h"
#include "unit.h"

enum {
    CONTENTS_SIZE = 20000000
};

static struct binary *binary_with_section(uint32_t compression, uint64_t size, struct span stored)
{
    struct {
        Elf64_Ehdr file;
        Elf64_Shdr sections[3];
        char names[16];
        Elf64_Chdr compression;
    } head = {
        {.e_ident = {ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
         .e_shoff = sizeof(Elf64_Ehdr),
         .e_shnum = 3,
         .e_shstrndx = 1},
        .names = "\0.debug_info",
        .compression = {.ch_type = compression, .ch_size = size},
    };
    size_t names = (char *)head.names - (char *)&head;
    head.sections[1] = (Elf64_Shdr){.sh_type = SHT_STRTAB, .sh_offset = names, .sh_size = 16};
    head.sections[2] = (Elf64_Shdr){1, SHT_PROGBITS, SHF_COMPRESSED, .sh_offset = names + 16,
                                    .sh_size = sizeof(Elf64_Chdr) + stored.size};
    AUTO_VECTOR byte_vector file = {0};
    vector_append(&file, &head, sizeof(head));
    vector_append(&file, stored.data, stored.size);
    struct binary *binary = NULL;
    assert_int_equal(binary_from_memory((struct span){file.items, file.count}, "test", &binary), 0);
    return binary;
}

static struct section *open_compressed(uint32_t compression, const uint8_t *contents,
                                       unsigned kept_percent)
{
    size_t size = 2 * (size_t)CONTENTS_SIZE;
    AUTO_FREE uint8_t *stored = must_calloc(size, 1);
    if (compression == ELFCOMPRESS_ZLIB)
        compress2(stored, &size, contents, CONTENTS_SIZE, 1);
    else
        size = ZSTD_compress(stored, size, contents, CONTENTS_SIZE, 1);
    AUTO_BINARY struct binary *binary = binary_with_section(
        compression, CONTENTS_SIZE, (struct span){stored, size * kept_percent / 100});
    struct section *section = NULL;
    assert_int_equal(section_open(binary, ".debug_info", &section), 0);
    return section;
}

static uint8_t *make_contents(void)
{
    uint8_t *contents = must_calloc(CONTENTS_SIZE, 1);
    uint64_t seed = 1;
    for (size_t i = 0; i < CONTENTS_SIZE; i++)
        contents[i] = next_random(&seed) % 16;
    return contents;
}

TEST(compressed_sections_read_the_same_in_any_order)
{
    AUTO_FREE uint8_t *contents = make_contents();
    for (uint32_t compression = 1; compression <= 2; compression++) {
        struct section *section = open_compressed(compression, contents, 100);
        assert_memory_equal(section_read(section, 10, 10).data, contents + 10, 10);
        assert_true(section_memory(section) < CONTENTS_SIZE / 2);
        uint64_t seed = compression;
        for (int i = 0; i < 60; i++) {
            size_t size = next_random(&seed) % 200000 + 1;
            size_t offset = next_random(&seed) % (CONTENTS_SIZE - size);
            assert_int_equal(
                memcmp(section_read(section, offset, size).data, contents + offset, size), 0);
            if (i % 3 == 0)
                section_trim(section);
        }
        assert_int_equal(memcmp(section_contents(section).data, contents, CONTENTS_SIZE), 0);
        assert_null(section_read(section, CONTENTS_SIZE - 1, 2).data);
        assert_null(section_read(section, UINT64_MAX, 2).data);
        section_destroy(section);
    }
}

TEST(a_section_that_is_read_through_uses_its_memory_again)
{
    enum {
        STEP = 100000
    };
    AUTO_FREE uint8_t *contents = make_contents();
    struct section *section = open_compressed(ELFCOMPRESS_ZLIB, contents, 100);
    for (size_t offset = STEP; offset < CONTENTS_SIZE; offset += STEP) {
        const uint8_t *earlier = section_read(section, offset / 2, STEP).data;
        assert_int_equal(memcmp(section_read(section, offset, STEP).data, contents + offset, STEP),
                         0);
        assert_int_equal(memcmp(earlier, contents + offset / 2, STEP), 0);
        section_trim_if_large(section);
        assert_true(section_memory(section) < CONTENTS_SIZE * 2 / 3);
    }
    section_destroy(section);
}

TEST(a_cut_section_gives_what_comes_before_the_cut)
{
    AUTO_FREE uint8_t *contents = make_contents();
    for (uint32_t compression = 1; compression <= 2; compression++) {
        struct section *section = open_compressed(compression, contents, 50);
        assert_null(section_read(section, CONTENTS_SIZE - 10, 10).data);
        section_trim(section);
        assert_memory_equal(section_read(section, 1000000, 10).data, contents + 1000000, 10);
        section_destroy(section);
    }
}

TEST(absurd_sections_are_refused)
{
    struct section *section = NULL;
    struct span stored = {(const uint8_t *)"x", 1};
    AUTO_BINARY struct binary *bomb = binary_with_section(1, 1 << 30, stored);
    AUTO_BINARY struct binary *strange = binary_with_section(9, 10, stored);
    assert_int_equal(section_open(bomb, ".debug_info", &section), -EFBIG);
    assert_int_equal(section_open(strange, ".debug_info", &section), -EINVAL);
    assert_int_equal(section_open(bomb, ".debug_line", &section), -ENOENT);
}

TEST(the_range_index_agrees_with_a_scan)
{
    CLEANUP(range_index_deinit) struct range_index index = {0};
    uint64_t starts[500];
    uint64_t ends[ARRAY_COUNT(starts)];
    uint64_t seed = 1;
    for (size_t count = 1; count <= ARRAY_COUNT(starts); count++) {
        starts[count - 1] = next_random(&seed) % 3000;
        ends[count - 1] = starts[count - 1] + next_random(&seed) % (count % 50 ? 20 : 900);
        range_index_add(&index, starts[count - 1], ends[count - 1], count - 1);
        for (uint64_t address = count % 7; count % 23 == 0 && address < 4000; address += 7) {
            size_t covering = 0;
            size_t best = SIZE_MAX;
            for (size_t i = 0; i < count; i++) {
                if (address < starts[i] || address >= ends[i])
                    continue;
                covering++;
                best = best == SIZE_MAX || starts[i] > starts[best] ? i : best;
            }
            const struct indexed_range *first = range_index_find(&index, address);
            assert_int_equal(first ? first->value : SIZE_MAX, best);
            range_index_for_each(range, &index, address)
                covering--;
            assert_int_equal(covering, 0);
        }
    }
}

TEST(symbols_become_the_names_that_people_know)
{
    static const char *const cases[][2] = {
        {"_ZNK8geometry4GridIlE3sumEl", "geometry::Grid<long>::sum"},
        {"_ZNSt6vectorIiSaIiEED2Ev@plt", "std::vector<int, std::allocator<int> >::~vector@plt"},
        {"_ZN1a1bEv.isra.0.cold", "a::b"},
        {"_ZN4core3fmt5write17h0123456789abcdefE.llvm.123", "core::fmt::write"},
        {"_ZN9a..cold.11b17h0123456789abcdefE", "a::cold.1::b"},
        {"_RNvNtCs1234_5tally6ledger3run", "tally::ledger::run"},
        {"parse.constprop.0.part.12", "parse"},
        {"table.1", "table.1"},
        {"main.coldest", "main.coldest"},
        {"_Zbroken", "_Zbroken"},
        {".cold", ".cold"},
    };
    demangled_name name;
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++)
        assert_string_equal(demangle(cases[i][0], name), cases[i][1]);

    char many_parameters[3000] = "_ZN1a1bE";
    memset(many_parameters + 8, 'i', 2900);
    assert_string_equal(demangle(many_parameters, name), "a::b");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(compressed_sections_read_the_same_in_any_order),
        cmocka_unit_test(a_section_that_is_read_through_uses_its_memory_again),
        cmocka_unit_test(a_cut_section_gives_what_comes_before_the_cut),
        cmocka_unit_test(absurd_sections_are_refused),
        cmocka_unit_test(the_range_index_agrees_with_a_scan),
        cmocka_unit_test(symbols_become_the_names_that_people_know),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
