#include <math.h>

#include "base/clock.h"
#include "base/memory.h"
#include "capture/kernel/pace.h"
#include "unit.h"

/* Of two minutes' ticks, for a program whose cycle is so many nominal periods. */
static void assert_fair(int64_t rate, double cycle_in_periods)
{
    int64_t nominal = SECOND / rate;
    struct pace pace = {0};
    double ticks = 0;
    double early = 0;
    int64_t next_tick = FOREVER;
    unsigned short seed[3] = {1};
    for (int64_t now = 0; now <= 120 * SECOND; now += 251 * MILLISECOND) {
        for (; next_tick <= now; next_tick += pace.period, ticks++)
            early += fmod((double)next_tick / (double)nominal / cycle_in_periods, 1) < 0.3;
        if (pace_update(&pace, nominal, now, erand48(seed)))
            next_tick = now + pace.period;
    }
    assert_float_equal(ticks, (120.0 * SECOND / (double)nominal), 4 + 0.03 * (double)rate);
    assert_float_equal((early / ticks), 0.3, (rate < 10 ? 0.1 : 0.03));
}

TEST(no_cycle_keeps_step_and_the_count_stays_true)
{
    static const int64_t rates[] = {1, 4, 19, 99, 100, 1000, 10000};
    static const double cycles[] = {0.25, 0.5, 1, 2, 10};
    for (size_t i = 0; i < ARRAY_COUNT(rates); i++)
        for (size_t j = 0; j < ARRAY_COUNT(cycles); j++)
            assert_fair(rates[i], cycles[j]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_cycle_keeps_step_and_the_count_stays_true),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
