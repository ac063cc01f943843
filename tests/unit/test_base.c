#include "unit.h"

#include <errno.h>

#include "base/clock.h"
#include "base/cursor.h"
#include "base/duration.h"
#include "base/interner.h"
#include "base/range_index.h"
#include "base/table.h"
#include "base/text.h"

TEST(table_agrees_with_an_array)
{
    enum {
        KEYS = 500
    };
    uint64_t expected[KEYS] = {0};
    uint64_t seed = 1;
    CLEANUP(table_deinit) struct table table = {0};
    for (uint64_t step = 1; step < 50000; step++) {
        uint64_t key = next_random(&seed) % KEYS;
        const struct table_entry *entry = table_find(&table, key);
        assert_int_equal(entry ? entry->value : 0, expected[key]);
        if (next_random(&seed) % 2) {
            table_insert(&table, key)->value = expected[key] = step;
        } else {
            assert_int_equal(table_remove(&table, key), expected[key] != 0);
            expected[key] = 0;
        }
    }
}

TEST(ranges_are_ordered_however_they_arrive)
{
    static const uint64_t spreads[] = {1, 300, 1 << 20, UINT64_MAX - 1};
    uint64_t seed = 1;
    for (size_t i = 0; i < ARRAY_COUNT(spreads); i++) {
        CLEANUP(range_index_deinit) struct range_index index = {0};
        for (size_t added = 0, batch = 1; batch < 10000; batch *= 9) {
            for (size_t limit = added + batch; added < limit; added++) {
                uint64_t start = (next_random(&seed) << 40 ^ next_random(&seed)) % spreads[i];
                range_index_add(&index, start, start + 1, added);
            }
            assert_int_equal(range_index_count_up_to(&index, UINT64_MAX), added);
            const struct indexed_range *ranges = index.ranges.items;
            uint64_t sum = ranges[0].value;
            for (size_t at = 1; at < added; sum += ranges[at++].value)
                assert_true(ranges[at - 1].start != ranges[at].start
                                ? ranges[at - 1].start < ranges[at].start
                                : ranges[at - 1].value > ranges[at].value);
            assert_int_equal(sum, added * (added - 1) / 2);
        }
    }
}

TEST(interned_bytes_keep_their_id_and_place)
{
    CLEANUP(interner_deinit) struct interner interner = {0};
    const char *first = interner_data(&interner, interner_add_text(&interner, "first"));
    for (uint32_t i = 1; i < 20000; i++)
        assert_int_equal(interner_add(&interner, &i, sizeof(i)), i);
    assert_int_equal(interner_add_text(&interner, "first"), 0);
    assert_ptr_equal(interner_data(&interner, 0), first);
    uint32_t id;
    assert_false(interner_find(&interner, "second", 6, &id));
}

TEST(cursor_latches_past_the_end)
{
    static const uint8_t bytes[] = {0xe5, 0x8e, 0x26, 0x7f, 'a', 'b'};
    struct cursor cursor = cursor_at((struct span){bytes, sizeof(bytes)}, 0);
    assert_int_equal(cursor_uleb(&cursor), 624485);
    assert_int_equal(cursor_sleb(&cursor), -1);
    assert_false(cursor.failed);
    assert_string_equal(cursor_string(&cursor), "");
    assert_true(cursor.failed);
    assert_int_equal(cursor_u32(&cursor), 0);
    assert_null(span_slice(cursor.bytes, 2, UINT64_MAX).data);
}

TEST(durations_are_read_as_typed)
{
    static const struct {
        const char *text;
        int64_t milliseconds;
    } good[] = {{"500ms", 500},  {"0.5s", 500}, {"30s", 30000}, {"1m30s", 90000},
                {"2h", 7200000}, {"3", 3000},   {".25", 250}};
    static const char *const bad[] = {"", "s", "-1s", "1m30", "1e3", "5 s", "1.2.3s", "nan", "3x"};
    int64_t parsed;
    for (size_t i = 0; i < ARRAY_COUNT(good); i++) {
        assert_int_equal(duration_parse(good[i].text, &parsed), 0);
        assert_int_equal(parsed, good[i].milliseconds * MILLISECOND);
    }
    for (size_t i = 0; i < ARRAY_COUNT(bad); i++)
        assert_int_equal(duration_parse(bad[i], &parsed), -EINVAL);
    assert_int_equal(duration_parse("99999999999999999999h", &parsed), -ERANGE);
}

TEST(printable_text_keeps_letters_and_loses_escapes)
{
    char text[] = "é\033[2J\n\xc2\x9b\xed\xa0\x80z\xe2\x82";
    assert_string_equal(text_make_printable(text), "é?[2J??????z??");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(table_agrees_with_an_array),
        cmocka_unit_test(ranges_are_ordered_however_they_arrive),
        cmocka_unit_test(interned_bytes_keep_their_id_and_place),
        cmocka_unit_test(cursor_latches_past_the_end),
        cmocka_unit_test(durations_are_read_as_typed),
        cmocka_unit_test(printable_text_keeps_letters_and_loses_escapes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
