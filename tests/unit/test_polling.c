#include "base/clock.h"
#include "capture/polling.h"
#include "unit.h"

TEST(the_thread_polls_only_while_new_stacks_are_frequent)
{
    __u32 is_polled = 0;
    struct kernel_maps maps = {.is_polled = &is_polled};
    struct polling polling = {0};
    assert_int_equal(polling_pause(&polling, &maps, 99, SECOND), FOREVER);
    assert_false(is_polled);

    assert_in_range(polling_pause(&polling, &maps, 99 + 499, 2 * SECOND), MILLISECOND,
                    5 * MILLISECOND);
    assert_true(is_polled);

    /* BPF may have kept quiet about a stack just before it saw the change. */
    assert_in_range(polling_pause(&polling, &maps, 99 + 499, 3 * SECOND), MILLISECOND,
                    5 * MILLISECOND);
    assert_false(is_polled);
    assert_int_equal(polling_pause(&polling, &maps, 99 + 499, 3 * SECOND + MILLISECOND), FOREVER);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_thread_polls_only_while_new_stacks_are_frequent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
