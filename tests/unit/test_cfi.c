/* The CFI interpreter and the rules made from it, with libdw as the oracle. */
#include "unit.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <glob.h>

#include "unwind/code/arch.h"
#include "unwind/code/inference.h"
#include "unwind/expression.h"
#include "unwind/unwind_file.h"

enum {
    ADDRESSES_PER_FILE = 4000,
    STACK_WORDS = 1 << 16,
};

#define STACK_ADDRESS 0x7f0000000000ULL

static struct binary *open_library(const char *pattern)
{
    glob_t found;
    struct binary *binary = NULL;
    assert_int_equal(glob(pattern, 0, NULL, &found), 0);
    assert_int_equal(binary_open(found.gl_pathv[0], &binary), 0);
    globfree(&found);
    return binary;
}

static void assert_same_cfa(Dwarf_Frame *frame, const struct cfi_row *row)
{
    Dwarf_Op *operations;
    size_t count;
    assert_int_equal(dwarf_frame_cfa(frame, &operations, &count), 0);
    if (row->cfa_expression.data) {
        assert_int_equal(operations[0].atom, row->cfa_expression.data[0]);
        assert_true(operations[count - 1].offset < row->cfa_expression.size);
        return;
    }
    assert_int_equal(count, 1);
    assert_int_equal(operations[0].number, row->cfa_register);
    assert_int_equal(operations[0].number2, row->cfa_offset);
}

static void assert_same_column(Dwarf_Frame *frame, const struct cfi_row *row, unsigned column)
{
    Dwarf_Op space[3];
    Dwarf_Op *operations;
    size_t count;
    assert_int_equal(dwarf_frame_register(frame, column, space, &operations, &count), 0);
    const struct cfi_rule *rule = &row->columns[column];
    /* libdw has the ABI's defaults where the file says nothing. */
    assert_int_equal(count == 0, rule->kind == CFI_SAME_VALUE || rule->kind == CFI_UNDEFINED);
    if (rule->kind == CFI_AT_OFFSET) {
        assert_int_equal(operations[0].atom, DW_OP_call_frame_cfa);
        assert_int_equal(count == 2 ? operations[1].number : 0, rule->offset);
    } else if (rule->kind == CFI_IN_REGISTER) {
        assert_int_equal(operations[0].number, rule->source_register);
    }
}

static void copy_rule(uint64_t start, uint64_t end, const struct rule *rule, void *copy)
{
    assert_true(start < end);
    *(struct rule *)copy = *rule;
}

/* Wherever the kernel's short rule applies, it must lead where the whole row does. */
static bool assert_rule_steps_like_row(const struct cfi_row *row, struct snapshot *stack,
                                       uint64_t *seed)
{
    struct rule rule;
    rules_from_row(row, copy_rule, &rule);
    struct walk_position by_row = {.address = row->start, .is_exact = true};
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        position_set(&by_row, number,
                     STACK_ADDRESS +
                         8 * (number == REGISTER_SP ? 1024 : 2048 + next_random(seed) % 1024));
    struct walk_position by_rule = by_row;
    if (rule.kind != RULE_OFFSETS || position_step_by_rule(&by_rule, &rule, stack) != STACK_GOES_ON)
        return false;
    assert_int_equal(position_step_by_row(&by_row, row, stack), STACK_GOES_ON);
    assert_int_equal(by_rule.address, by_row.address);
    assert_int_equal(by_rule.registers[REGISTER_SP], by_row.registers[REGISTER_SP]);
    assert_int_equal(by_rule.known & ~by_row.known, 0);
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        if (by_rule.known >> number & 1)
            assert_int_equal(by_rule.registers[number], by_row.registers[number]);
    return true;
}

static uint64_t random_code_address(const struct binary *binary, uint64_t *seed)
{
    const struct binary_section *section =
        binary_find_section(binary, next_random(seed) % 50 ? ".text" : ".plt");
    return section->address + next_random(seed) % section->size;
}

static void compare_with_libdw(const char *pattern)
{
    AUTO_BINARY struct binary *binary = open_library(pattern);
    struct cfi *cfi;
    cfi_open(binary, &cfi);
    Elf *elf = elf_begin(binary->descriptor, ELF_C_READ, NULL);
    Dwarf_CFI *oracle = dwarf_getcfi_elf(elf);
    uint64_t seed = 7;
    AUTO_FREE uint64_t *words = must_calloc(STACK_WORDS, sizeof(*words));
    for (size_t i = 0; i < STACK_WORDS; i++)
        words[i] = STACK_ADDRESS + 8 * (4096 + next_random(&seed) % 4096);
    struct snapshot_piece piece = {STACK_ADDRESS,
                                   {(const uint8_t *)words, STACK_WORDS * sizeof(*words)}};
    struct snapshot stack = {.pieces = {&piece, 1, 1}};

    size_t stepped = 0;
    for (int i = 0; i < ADDRESSES_PER_FILE; i++) {
        uint64_t address = random_code_address(binary, &seed);
        AUTO_FREE Dwarf_Frame *frame = NULL;
        struct cfi_row row;
        bool is_covered = dwarf_cfi_addrframe(oracle, address, &frame) == 0;
        assert_int_equal(cfi_row_at(cfi, address, &row), is_covered);
        if (!is_covered)
            continue;
        bool is_signal_frame;
        assert_int_equal(dwarf_frame_info(frame, NULL, NULL, &is_signal_frame), row.return_column);
        assert_int_equal(is_signal_frame, row.is_signal_frame);
        assert_same_cfa(frame, &row);
        for (unsigned column = 0; column <= row.return_column; column++)
            if (column != REGISTER_SP)
                assert_same_column(frame, &row, column);
        row.start = address; /* a row of the PLT has a rule for each part */
        stepped += assert_rule_steps_like_row(&row, &stack, &seed);
    }
    assert_true(stepped > ADDRESSES_PER_FILE / 2);
    dwarf_cfi_end(oracle);
    elf_end(elf);
    cfi_destroy(cfi);
}

TEST(rows_agree_with_libdw)
{
    compare_with_libdw("/usr/lib/*-linux-gnu/libc.so.6");
    compare_with_libdw("/usr/lib/*-linux-gnu/libstdc++.so.6");
    compare_with_libdw("/usr/lib/*-linux-gnu/libcrypto.so.3");
}

struct coverage {
    struct unwind_file *file;
    uint64_t reached;
};

static void check_visited(uint64_t start, uint64_t end, const struct rule *rule, void *context)
{
    struct coverage *coverage = context;
    assert_int_equal(start, coverage->reached);
    coverage->reached = end;
    struct rule alone;
    unwind_file_visit(coverage->file, end - 1, end, copy_rule, &alone);
    assert_memory_equal(&alone, rule, sizeof(alone));
}

TEST(a_range_has_the_rules_of_its_addresses_and_no_gaps)
{
    AUTO_BINARY struct binary *binary = open_library("/usr/lib/*-linux-gnu/libc.so.6");
    uint64_t start = binary_find_section(binary, ".plt")->address;
    struct coverage coverage = {unwind_file_create(binary), start};
    unwind_file_visit(coverage.file, start, start + 2 * CHUNK_SIZE, check_visited, &coverage);
    assert_int_equal(coverage.reached, start + 2 * CHUNK_SIZE);
    unwind_file_destroy(coverage.file);
}

/* The header's table is there by its segment, and .eh_frame by its name. Either is enough. */
TEST(unwind_data_is_found_either_way)
{
    AUTO_BINARY struct binary *binary = open_library("/usr/lib/*-linux-gnu/libc.so.6");
    struct binary without_sections = {.is_64_bit = true, .image = binary->image};
    struct binary without_segments = without_sections;
    memcpy(&without_sections.segments, &binary->segments, sizeof(binary->segments));
    memcpy(&without_segments.sections, &binary->sections, sizeof(binary->sections));
    struct cfi *by_header;
    struct cfi *by_name;
    cfi_open(&without_sections, &by_header);
    cfi_open(&without_segments, &by_name);
    size_t found = 0;
    uint64_t seed = 3;
    for (int i = 0; i < 1000; i++) {
        uint64_t address = random_code_address(binary, &seed);
        uint64_t bounds[4] = {0};
        found += cfi_function_at(by_header, address, &bounds[0], &bounds[1]);
        cfi_function_at(by_name, address, &bounds[2], &bounds[3]);
        assert_memory_equal(bounds, bounds + 2, 2 * sizeof(*bounds));
    }
    assert_true(found > 900);
    cfi_destroy(by_header);
    cfi_destroy(by_name);
}

static enum stack_end evaluate(const uint8_t *code, size_t size, uint64_t *result)
{
    static const uint64_t words[] = {0x1111, 0x2222, 0x3333};
    struct snapshot_piece piece = {0x1000, {(const uint8_t *)words, sizeof(words)}};
    struct walk_position position = {0};
    position_set(&position, 3, 0x1000);
    position_set(&position, 9, 2);
    return expression_evaluate((struct span){code, size}, &position,
                               &(struct snapshot){.pieces = {&piece, 1, 1}}, NULL, result);
}

#define EVALUATE(result, ...) \
    evaluate((const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}), result)

TEST(expressions)
{
    uint64_t value;
    assert_int_equal(EVALUATE(&value, DW_OP_breg3, 0, DW_OP_breg9, 0, DW_OP_lit8, DW_OP_mul,
                              DW_OP_plus, DW_OP_deref, DW_OP_plus_uconst, 8),
                     STACK_GOES_ON);
    assert_int_equal(value, 0x333b);
    assert_int_equal(EVALUATE(&value, DW_OP_lit1, DW_OP_lit2, DW_OP_const1s, 0xfd, DW_OP_rot,
                              DW_OP_minus, DW_OP_mul),
                     STACK_GOES_ON);
    assert_int_equal(value, 3);
    assert_int_equal(EVALUATE(&value, DW_OP_breg4, 0), STACK_BAD_RULE);
    assert_int_equal(EVALUATE(&value, DW_OP_lit1, DW_OP_lit0, DW_OP_div), STACK_BAD_RULE);
    assert_int_equal(EVALUATE(&value, DW_OP_lit8, DW_OP_deref), STACK_PAGE_ABSENT);
    assert_int_equal(EVALUATE(&value, DW_OP_skip, 0xfd, 0xff), STACK_BAD_RULE); /* for ever */
}

/* With the unwind data hidden, a rule inferred from the code must be the one that it gives. */
TEST(inferred_rules_agree_with_the_compiler)
{
    AUTO_BINARY struct binary *binary = open_library("/usr/lib/*-linux-gnu/libstdc++.so.6");
    struct binary nothing = {.is_64_bit = true};
    struct cfi *truth;
    struct cfi *hidden;
    cfi_open(binary, &truth);
    cfi_open(&nothing, &hidden);
    size_t tried = 0;
    size_t inferred = 0;
    size_t wrong = 0;
    for (uint64_t seed = 11; tried < 2000;) {
        uint64_t start;
        uint64_t end;
        uint64_t goal = random_code_address(binary, &seed);
        if (!cfi_function_at(truth, goal, &start, &end))
            continue;
        struct emulation decoder = {.address = start};
        for (uint64_t before = 0, target; decoder.address < goal && decoder.address != before;) {
            before = decoder.address;
            arch_emulate(&decoder, binary_bytes_at(binary, before), &target);
        }
        assert_true(decoder.address >= goal && decoder.address <= end); /* the lengths are right */
        struct cfi_row row;
        struct rule rule;
        if (decoder.address == end || !cfi_row_at(truth, decoder.address, &row) ||
            row.cfa_expression.data)
            continue;
        tried++;
        if (infer_rule(binary, hidden, decoder.address, false, &rule) &&
            rule.cfa_register == row.cfa_register) {
            inferred++;
            wrong += rule.cfa_offset != row.cfa_offset;
        }
    }
    print_message("%zu tried, %zu inferred, %zu wrong\n", tried, inferred, wrong);
    assert_true(inferred > tried * 3 / 4);
    /* Those are in code that never returns. The walker checks where every rule leads. */
    assert_true(wrong < inferred / 25);
    cfi_destroy(truth);
    cfi_destroy(hidden);
}

int main(void)
{
    elf_version(EV_CURRENT);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_agree_with_libdw),
        cmocka_unit_test(a_range_has_the_rules_of_its_addresses_and_no_gaps),
        cmocka_unit_test(unwind_data_is_found_either_way),
        cmocka_unit_test(expressions),
        cmocka_unit_test(inferred_rules_agree_with_the_compiler),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
