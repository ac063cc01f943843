#include "unit.h"

#include "bpf/runtimes/go/switches.h"
#include "runtimes/go/rules.h"
#include "support/go_image.h"

enum {
    STACK = 0x10000,
    SYSTEM_SP = 0x90000,
    RETURN_ADDRESS = 0x401234
};

static void copy_rule(uint64_t start, uint64_t end, const struct rule *rule, void *copy)
{
    assert_int_equal(end - start, 1);
    *(struct rule *)copy = *rule;
}

static struct rule rule_in(struct go_image_options options, uint64_t address)
{
    struct go_image image;
    AUTO_BINARY struct binary *binary = NULL;
    go_image_build(options, &image);
    assert_int_equal(binary_from_memory((struct span){image.bytes, GO_IMAGE_SIZE}, "go", &binary),
                     0);
    struct go_rules *go = go_rules_open(binary);
    struct rule rule = {.kind = RULE_MISSING};
    go_rules_visit(go, address, address + 1, copy_rule, &rule);
    go_rules_destroy(go);
    return rule;
}

static struct rule rule_at(enum go_image_function function, unsigned offset)
{
    return rule_in((struct go_image_options){.release = 26}, go_image_address(function, offset));
}

TEST(rules_follow_the_frame_size)
{
    assert_int_equal(rule_at(GO_IMAGE_OUTER, 3).cfa_offset, CALL_PUSHES);
    assert_int_equal(rule_at(GO_IMAGE_OUTER, 4).cfa_offset, 24 + CALL_PUSHES);
    assert_int_equal(rule_at(GO_IMAGE_OUTER, 47).kind, RULE_OFFSETS);
    assert_int_equal(rule_at(GO_IMAGE_OUTER, 48).kind, RULE_MISSING);
    assert_int_equal(rule_at(GO_IMAGE_GOEXIT, 0).kind, RULE_ROOT);
}

TEST(a_slow_table_runs_out_of_its_allowance)
{
    AUTO_BINARY struct binary *binary = go_image_open_padded(GO_IMAGE_SLOW_BYTES, true);
    struct go_rules *go = go_rules_open(binary);
    uint64_t address = go_image_address(GO_IMAGE_OUTER, 4);
    unsigned answers = 0;
    for (; answers < 100; answers++) {
        struct rule rule = {.kind = RULE_MISSING};
        go_rules_visit(go, address, address + 1, copy_rule, &rule);
        if (rule.kind == RULE_MISSING)
            break;
        assert_int_equal(rule.cfa_offset, 24 + CALL_PUSHES);
    }
    assert_in_range(answers, 8, 99);
    go_rules_destroy(go);
}

/* The image's code is x86-64's. */
#ifdef MACHINE_X86_64
TEST(a_switch_holds_from_one_write_of_sp_to_the_next)
{
    for (unsigned offset = 0; offset < 16; offset++)
        assert_int_equal(rule_at(GO_IMAGE_SYSTEMSTACK, offset).kind,
                         offset >= 4 && offset < 12 ? RULE_GO_SYSTEM_STACK : RULE_OFFSETS);
}

TEST(a_runtime_that_fails_the_checks_is_not_followed)
{
    struct go_image_options future = {.release = 99, .has_moved_m = true};
    assert_int_equal(rule_in(future, go_image_address(GO_IMAGE_SYSTEMSTACK, 5)).kind,
                     RULE_GO_UNKNOWN);
    assert_int_equal(rule_in(future, go_image_address(GO_IMAGE_OUTER, 5)).kind, RULE_OFFSETS);
}
#endif

static struct walk_position on_system_stack(struct go_position go)
{
    struct walk_position position = {.runtimes.go = go};
    position_set(&position, REGISTER_SP, SYSTEM_SP);
    return position;
}

static const struct go_position running = {.is_known = 1,
                                           .stack_low = STACK,
                                           .stack_high = STACK + 4096,
                                           .saved_sp = STACK + 1024,
                                           .saved_pc = RETURN_ADDRESS};

TEST(morestack_leads_only_to_the_goroutine_that_called_it)
{
    const struct rule morestack = {.kind = RULE_GO_MORESTACK};
    struct walk_position at = on_system_stack(running);
    assert_int_equal(go_switch(&at, &morestack, 0), GO_AT_CALLER);
    assert_int_equal(at.address, RETURN_ADDRESS - 1);
    assert_int_equal(at.registers[REGISTER_SP], running.saved_sp);

    at = on_system_stack(running);
    go_switch(&at, &(struct rule){.kind = RULE_GO_SCHEDULER}, 0);
    assert_int_equal(go_switch(&at, &morestack, 0), GO_AT_ROOT);
    at = on_system_stack((struct go_position){.is_known = 1});
    assert_int_equal(go_switch(&at, &morestack, 0), GO_AT_ROOT);
}

TEST(no_switch_is_crossed_in_a_thread_whose_state_was_not_found)
{
    for (unsigned kind = RULE_GO_SYSTEM_STACK; kind <= RULE_GO_CALLBACK; kind++) {
        struct walk_position at = on_system_stack((struct go_position){0});
        assert_int_equal(go_switch(&at, &(struct rule){.kind = kind}, 64), GO_STUCK);
    }
}

TEST(a_call_of_c_returns_only_into_the_goroutines_stack)
{
    const struct rule call = {.kind = RULE_GO_C_CALL};
    struct walk_position at = on_system_stack(running);
    assert_int_equal(go_switch(&at, &call, 0), GO_STUCK);
    assert_int_equal(go_switch(&at, &call, 4104), GO_STUCK);
    assert_int_equal(go_switch(&at, &call, 96), GO_POP_FRAME);
    assert_int_equal(at.registers[REGISTER_SP], running.stack_high - 96);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rules_follow_the_frame_size),
        cmocka_unit_test(a_slow_table_runs_out_of_its_allowance),
#ifdef MACHINE_X86_64
        cmocka_unit_test(a_switch_holds_from_one_write_of_sp_to_the_next),
        cmocka_unit_test(a_runtime_that_fails_the_checks_is_not_followed),
#endif
        cmocka_unit_test(morestack_leads_only_to_the_goroutine_that_called_it),
        cmocka_unit_test(no_switch_is_crossed_in_a_thread_whose_state_was_not_found),
        cmocka_unit_test(a_call_of_c_returns_only_into_the_goroutines_stack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
