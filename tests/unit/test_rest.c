#include "observe/rest.h"
#include "unit.h"

TEST(one_costly_look_leaves_no_long_gap_and_is_paid_in_full)
{
    struct rest rest = {0};
    int64_t total = rest_take(&rest, 160 * MILLISECOND, 0);
    assert_int_equal(total, 5 * MILLISECOND);
    for (int i = 0; i < 1000; i++)
        total += rest_take(&rest, 0, 0);
    assert_in_range(total, 160 * MILLISECOND - MICROSECOND, 160 * MILLISECOND);
}

TEST(looks_that_are_always_costly_keep_to_their_share)
{
    struct rest rest = {0};
    int64_t total = 0;
    for (int i = 1; i <= 100; i++) {
        total += rest_take(&rest, 3 * SECOND, MILLISECOND);
        assert_in_range(total, i * 3 * SECOND - MOST_REST_OWED, i * 3 * SECOND);
    }
}

TEST(time_that_passes_anyway_is_not_saved_up)
{
    struct rest rest = {0};
    for (int i = 0; i < 100; i++)
        assert_int_equal(rest_take(&rest, MILLISECOND, SECOND), SECOND);
    assert_int_equal(rest_take(&rest, 10 * SECOND, SECOND), 10 * SECOND - MOST_REST_OWED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_costly_look_leaves_no_long_gap_and_is_paid_in_full),
        cmocka_unit_test(looks_that_are_always_costly_keep_to_their_share),
        cmocka_unit_test(time_that_passes_anyway_is_not_saved_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
