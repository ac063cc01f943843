/* How often `diff --fail-above 5%` fails a build, with five real runs drawn for each side. */
#include <math.h>

#include "compare/comparison.h"
#include "profile/formats/load.h"
#include "unit.h"

enum {
    TRIALS = 1000,
    RUNS_A_SIDE = 5,
    FIRST_SLOWED = 10, /* the host slowed five runs from this one on by a sixth */
    SLOWED_COUNT = 5,
};

static const char *const stacks[] = {"main;parse;hash", "main;parse;copy", "main;render;hash",
                                     "main;render;copy"};

/*
 * Samples in each stack, in 30 successive recordings of `stages 1500` at 999 Hz, on a virtual
 * machine whose two cores were busy compiling.
 */
static const int recorded[][ARRAY_COUNT(stacks)] = {
    {167, 79, 34, 114}, {140, 77, 36, 141}, {126, 91, 54, 127}, {125, 89, 42, 136},
    {137, 74, 42, 121}, {168, 81, 33, 99},  {179, 72, 34, 101}, {161, 89, 34, 97},
    {134, 91, 35, 132}, {167, 72, 33, 119}, {179, 95, 45, 140}, {172, 96, 52, 146},
    {176, 98, 31, 146}, {190, 83, 44, 151}, {187, 87, 45, 137}, {159, 78, 53, 133},
    {167, 70, 34, 133}, {154, 63, 41, 119}, {148, 81, 41, 120}, {183, 85, 34, 106},
    {172, 69, 49, 106}, {175, 72, 37, 125}, {164, 81, 41, 115}, {163, 79, 43, 106},
    {163, 97, 38, 104}, {178, 69, 39, 112}, {164, 84, 34, 112}, {160, 72, 33, 142},
    {166, 76, 42, 120}, {168, 78, 41, 115}};

/* Each but the first costs a tenth of the total. */
enum regression {
    NONE,
    ALL_SLOWER,
    HASH_SLOWER, /* it is half of the time */
    NEW_CALLER,
};

static void add_run(struct runs *runs, enum side side, const int *counts,
                    enum regression regression, uint64_t *seed)
{
    char text[256];
    int length = 0;
    int extra = 0;
    for (size_t i = 0; i < ARRAY_COUNT(stacks); i++) {
        double factor = regression == ALL_SLOWER ? 1.1 : 1;
        factor = regression == HASH_SLOWER && strstr(stacks[i], "hash") ? 1.2 : factor;
        length += snprintf(text + length, sizeof(text) - length, "%s %ld\n", stacks[i],
                           lround(counts[i] * factor));
        for (int sample = 0; regression == NEW_CALLER && sample < counts[i]; sample++)
            extra += next_random(seed) % 10 == 0;
    }
    length += snprintf(text + length, sizeof(text) - length, "main;audit;hash %d\n", extra);
    struct profile profile;
    profile_init(&profile);
    assert_int_equal(profile_parse((struct span){(uint8_t *)text, length}, &profile, NULL), 0);
    runs_add(runs, side, "run", &profile);
}

static bool fails(bool is_disturbed, enum regression regression, uint64_t *seed)
{
    bool is_taken[ARRAY_COUNT(recorded)] = {false};
    memset(is_taken + FIRST_SLOWED, !is_disturbed, SLOWED_COUNT);
    CLEANUP(runs_deinit) struct runs runs = {0};
    while (runs.counts[AFTER] < RUNS_A_SIDE) {
        size_t index = next_random(seed) % ARRAY_COUNT(recorded);
        enum side side = runs.counts[BEFORE] < RUNS_A_SIDE ? BEFORE : AFTER;
        if (!TAKE(is_taken[index], true))
            add_run(&runs, side, recorded[index], side == AFTER ? regression : NONE, seed);
    }
    assert_int_equal(runs_align(&runs, NULL), 0);
    CLEANUP(comparison_deinit) struct comparison comparison;
    comparison_init(&comparison, &runs, (struct view){0});
    return comparison_has_regression(&comparison, 0.05);
}

static double failure_rate(bool is_disturbed, enum regression regression)
{
    static const char *const names[] = {"no change", "all slower", "hash slower", "new caller"};
    uint64_t seed = 1;
    int failures = 0;
    for (int trial = 0; trial < TRIALS; trial++)
        failures += fails(is_disturbed, regression, &seed);
    print_message("%s host, %s: %d of %d fail\n", is_disturbed ? "disturbed" : "steady",
                  names[regression], failures, TRIALS);
    return (double)failures / TRIALS;
}

TEST(identical_builds_pass_99_times_in_100)
{
    assert_true(failure_rate(false, NONE) <= 0.01);
    assert_true(failure_rate(true, NONE) <= 0.01);
}

TEST(a_tenth_more_is_caught_95_times_in_100)
{
    for (enum regression regression = ALL_SLOWER; regression <= NEW_CALLER; regression++)
        assert_true(failure_rate(false, regression) >= 0.95);
}

TEST(a_disturbed_host_hides_much_but_not_new_code)
{
    assert_true(failure_rate(true, ALL_SLOWER) >= 0.25);
    assert_true(failure_rate(true, HASH_SLOWER) >= 0.25);
    assert_true(failure_rate(true, NEW_CALLER) >= 0.95);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(identical_builds_pass_99_times_in_100),
        cmocka_unit_test(a_tenth_more_is_caught_95_times_in_100),
        cmocka_unit_test(a_disturbed_host_hides_much_but_not_new_code),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
