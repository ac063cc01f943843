#include "unit.h"

#include <time.h>

#include "base/clock.h"
#include "profile/formats/folded_read.h"
#include "profile/moment.h"
#include "views/amount.h"
#include "views/text/fit.h"
#include "views/totals.h"

static void assert_fitted(char *fitted, const char *expected)
{
    assert_string_equal(fitted, expected);
    free(fitted);
}

TEST(names_lose_their_arguments_first)
{
    const char *name = "std::map<std::pair<int, long>, char>::find(Key const&) const";
    assert_fitted(fit_name(name, 80), name);
    assert_fitted(fit_name(name, 55), "std::map<std::pair<..>, char>::find(Key const&) const");
    assert_fitted(fit_name(name, 30), "std::map<..>::find(..) const");
    assert_fitted(fit_name("main.(*Tree[go.shape.string]).Insert", 25), "main.(*Tree[..]).Insert");
    assert_fitted(fit_name("sort::merge::<u32, <[u32] as Sort>::by<f64>>::{closure#0}", 30),
                  "sort::merge::<..>::{closure#0}");
    assert_fitted(fit_name("core::ptr::<impl *const T>::cast::<Entry<u64>>", 40),
                  "core::ptr::<impl *const T>::cast::<..>");
    assert_fitted(fit_name("github.com/example/server.Handle", 20), "github..erver.Handle");
    assert_fitted(fit_path("/usr/src/project/main.c", 10), "..t/main.c");
    assert_fitted(fit_source("\tif (a)\tb;", 80), "    if (a)  b;");
}

TEST(fitted_text_is_printable_and_never_too_wide)
{
    assert_fitted(fit_text("a\033[2J\n\xff\xe2\x80\xae", 80), "a?[2J?????");
    assert_int_equal(fit_width("語e\u0301"), 3);
    static const char *const pieces[] = {"<", ">", "(", ")", "語", "e\u0301", "x", "::", "\xe8"};
    uint64_t seed = 1;
    for (int round = 0; round < 5000; round++) {
        char name[256] = "";
        char *end = name;
        for (uint64_t count = next_random(&seed) % 40; count > 0; count--)
            end = stpcpy(end, pieces[next_random(&seed) % ARRAY_COUNT(pieces)]);
        size_t width = next_random(&seed) % 30;
        AUTO_FREE char *fitted = fit_name(name, width);
        assert_true(fit_width(fitted) <= width);
    }
}

TEST(amounts_take_a_fitting_unit)
{
    assert_string_equal(amount_of_time(1250 * MILLISECOND).text, "1.25s");
    assert_string_equal(amount_of_time(-30 * MILLISECOND).text, "-30ms");
    assert_string_equal(amount_of(unit_parse("microseconds"), 1500).text, "1.50ms");
    assert_string_equal(amount_of(unit_parse("bytes"), 3 << 19).text, "1.50MB");
    assert_string_equal(amount_of(unit_parse("count"), 1234567).text, "1234567");
    assert_string_equal(amount_of_change(unit_parse("count"), 5).text, "+5");
    assert_string_equal(amount_share(1, 0).text, "-");
}

TEST(moments_are_offsets_or_dates)
{
    setenv("TZ", "EET-2", 1);
    tzset();
    const int64_t start = 1000 * SECOND;
    const int64_t now = 9000 * SECOND;
    const int64_t date = 1772373900 * SECOND;
    const struct {
        const char *text;
        int64_t expected;
    } good[] = {
        {"0", start},
        {"1m30s", start + 90 * SECOND},
        {"-10m", now - 600 * SECOND},
        {"now", now},
        {"2026-03-01T14:05:00Z", date},
        {"2026-03-01t14:05:00.25z", date + 250 * MILLISECOND},
        {"2026-03-01T19:35:00+05:30", date},
        {"2026-03-01T19:35:00 05:30", date},
        {"2026-03-01T09:05:00-05:00", date},
        {"2026-03-01 16:05", date},
    };
    struct moment moment;
    for (size_t i = 0; i < ARRAY_COUNT(good); i++) {
        assert_int_equal(moment_parse(good[i].text, &moment, NULL), 0);
        assert_int_equal(moment_resolve(moment, start, now), good[i].expected);
    }
    const char *bad[] = {"",
                         "-",
                         "soon",
                         "2026-02-30T00:00:00Z",
                         "9999-01-01",
                         "2026-03-01T14",
                         "2026-03-01T14:05:00Zx",
                         "01/02/2026"};
    for (size_t i = 0; i < ARRAY_COUNT(bad); i++)
        assert_true(moment_parse(bad[i], &moment, NULL) < 0);
}

static void assert_rows(const struct totals *totals, const total_vector *rows, const char *expected)
{
    char text[256] = "";
    char *end = text;
    vector_for_each(row, rows)
        end += sprintf(end, "%s=%d/%d ", frames_name(&totals->frames, row->function),
                       (int)row->own.value, (int)row->total.value);
    assert_string_equal(text, expected);
}

TEST(recursion_counts_once)
{
    static const char folded[] = "main;a;b;a;b;a 5\nmain;a;a;leaf 3\nmain;leaf_[i] 1\n";
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile);
    assert_int_equal(
        folded_read((struct span){(const uint8_t *)folded, strlen(folded)}, &profile, NULL), 0);
    CLEANUP(totals_deinit) struct totals totals;
    totals_init(&totals, view_of(&profile));
    assert_rows(&totals, &totals.functions, "a=5/8 leaf=4/4 main=0/9 b=0/5 ");

    AUTO_VECTOR total_vector callers = {0};
    AUTO_VECTOR total_vector callees = {0};
    totals_of_neighbors(&totals, totals.functions.items[0].function, &callers, &callees);
    assert_rows(&totals, &callers, "main=0/8 b=0/5 a=0/3 ");
    assert_rows(&totals, &callees, "b=0/5 a=0/3 leaf=0/3 ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_lose_their_arguments_first),
        cmocka_unit_test(fitted_text_is_printable_and_never_too_wide),
        cmocka_unit_test(amounts_take_a_fitting_unit),
        cmocka_unit_test(moments_are_offsets_or_dates),
        cmocka_unit_test(recursion_counts_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
