#include "base/clock.h"
#include "capture/polling.h"
#include "unit.h"

struct rig {
    __u32 is_polled;
    struct polling polling;
};

static bool comes_back_soon(struct rig *rig, int milliseconds, uint64_t new_ones, uint64_t too_late)
{
    struct kernel_maps maps = {.is_polled = &rig->is_polled};
    struct stack_counts stacks = {new_ones, too_late};
    return polling_pause(&rig->polling, &maps, stacks, milliseconds * MILLISECOND) <
           5 * MILLISECOND;
}

TEST(the_thread_polls_only_while_new_stacks_are_frequent)
{
    struct rig rig = {0};
    assert_false(comes_back_soon(&rig, 1000, 99, 0) || rig.is_polled);
    assert_true(comes_back_soon(&rig, 2000, 600, 0) && rig.is_polled);
    /* BPF may have kept quiet about a stack just before it saw the change. */
    assert_true(comes_back_soon(&rig, 3000, 600, 0) && !rig.is_polled);
    assert_false(comes_back_soon(&rig, 3003, 600, 0));
}

TEST(a_burst_starts_polling_at_once)
{
    struct rig rig = {0};
    assert_false(comes_back_soon(&rig, 1000, 0, 0));
    assert_false(comes_back_soon(&rig, 1003, 6, 0));
    assert_true(comes_back_soon(&rig, 1004, 7, 0) && rig.is_polled);
}

TEST(code_that_has_gone_ends_polling_for_a_while)
{
    struct rig rig = {0};
    assert_true(comes_back_soon(&rig, 1000, 1000, 0) && rig.is_polled);
    assert_true(comes_back_soon(&rig, 1003, 1003, 1) && !rig.is_polled);
    assert_false(comes_back_soon(&rig, 1500, 1500, 1) || rig.is_polled);
    assert_true(comes_back_soon(&rig, 2500, 2500, 1) && rig.is_polled);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_thread_polls_only_while_new_stacks_are_frequent),
        cmocka_unit_test(a_burst_starts_polling_at_once),
        cmocka_unit_test(code_that_has_gone_ends_polling_for_a_while),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
