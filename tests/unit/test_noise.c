#include "compare/noise.h"
#include "unit.h"

TEST(limits_are_students)
{
    assert_float_equal(noise_limits(0.005, 4).of_runs, 9.925, 0.001);
    assert_float_equal(noise_limits(0.005, 7).of_runs, 4.032, 0.001);
    assert_float_equal(noise_limits(0.005, 10).of_runs, 3.355, 0.001);
    assert_float_equal(noise_limits(0.001, 10).of_runs, 4.501, 0.001);
    assert_float_equal(noise_limits(0.005, 10).of_sampling, 2.576, 0.001);
}

TEST(noise_is_the_larger_of_runs_and_sampling)
{
    struct spread before = {0};
    struct spread after = {0};
    for (int i = 0; i < 2; i++) {
        spread_add(&before, 10 + 6 * i);
        spread_add(&after, 20 + 8 * i);
    }
    assert_float_equal(noise_between(&before, &after, 1, (struct noise_limits){2, 3}), 10, 1e-6);
    assert_float_equal(noise_between(&before, &after, 16, (struct noise_limits){2, 3}), 12, 1e-6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(limits_are_students),
        cmocka_unit_test(noise_is_the_larger_of_runs_and_sampling),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
