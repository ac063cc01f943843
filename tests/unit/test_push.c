#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/file.h"
#include "profile/formats/pprof.h"
#include "profile/values.h"
#include "sinks/push/backlog.h"
#include "sinks/push/bookmark.h"
#include "sinks/push/formats/format.h"
#include "unit.h"

#define START (1700000000 * SECOND)
#define INTERVAL (10 * SECOND)

static void init_interval(struct profile *profile, int number)
{
    profile_init(profile);
    profile_add_sample_type(profile, "cpu", "nanoseconds");
    profile->time = START + number * INTERVAL;
    profile->duration = INTERVAL;
}

static void add(struct profile *profile, const char *process, int64_t value)
{
    struct profile_label label = {.key = profile_add_string(profile, LABEL_PROCESS)};
    label.text = profile_add_string(profile, process);
    uint32_t location = profile_add_named_location(profile, "main");
    uint32_t stack = profile_add_stack(profile, &location, 1);
    profile_add_sample(
        profile, (struct profile_sample){stack, profile_add_labels(profile, &label, 1), 0}, &value);
}

TEST(an_hour_of_churn_stays_within_the_limit_and_crowds_out_no_service)
{
    CLEANUP(series_splitter_deinit)
    struct series_splitter splitter = {.fixed = &(series_label_vector){0}, .most_series = 20};
    CLEANUP(interner_deinit) struct interner names = {0};
    AUTO_VECTOR VECTOR(int) last_seen = {0};
    for (int number = 0; number < 360; number++) {
        CLEANUP(profile_deinit) struct profile profile;
        init_interval(&profile, number);
        for (int job = 0; job < 10; job++) {
            AUTO_FREE char *name = must_format("job-%d-%d", number, job);
            add(&profile, name, 1);
        }
        AUTO_FREE char *service = must_format("service-%d", number / 30);
        add(&profile, service, 1000);

        CLEANUP(series_parts_deinit) series_part_vector parts = {0};
        series_split(&splitter, &profile, &parts);
        assert_string_equal(parts.items[0].labels.items[0].value, service);
        int64_t total = 0;
        vector_for_each(part, &parts) {
            total += values_total(&part->profile, 0);
            uint32_t id = interner_add_text(&names, part->labels.items[0].value);
            vector_resize(&last_seen, interner_count(&names));
            last_seen.items[id] = number;
        }
        assert_int_equal(total, 1010);
        size_t active = 0;
        vector_for_each(seen, &last_seen)
            active += number - *seen <= 60;
        assert_in_range(active, 2, 21);
    }
    assert_true(interner_count(&names) > 60); /* places were given again */
}

static uint64_t identity_in_interval(int number)
{
    CLEANUP(series_splitter_deinit)
    struct series_splitter splitter = {.fixed = &(series_label_vector){0}, .most_series = 20};
    CLEANUP(profile_deinit) struct profile profile;
    init_interval(&profile, number);
    add(&profile, "program", 1);
    CLEANUP(series_parts_deinit) series_part_vector parts = {0};
    series_split(&splitter, &profile, &parts);
    return parts.items[0].identity;
}

/* A bookmark can outlive the interval whose parts it lists. */
TEST(a_part_is_not_taken_for_that_of_another_interval)
{
    assert_int_equal(identity_in_interval(0), identity_in_interval(0));
    assert_int_not_equal(identity_in_interval(0), identity_in_interval(1));
}

static int open_in(const void *directory, const char *name)
{
    int file = openat(*(const int *)directory, name, O_RDONLY | O_CLOEXEC);
    return file < 0 ? -errno : file;
}

static struct stretch time_of(int number)
{
    return (struct stretch){START + number * INTERVAL, START + (number + 1) * INTERVAL};
}

/* Its total is its number plus one. */
static void make_piece(int number, int directory, byte_vector *bytes)
{
    CLEANUP(profile_deinit) struct profile profile;
    init_interval(&profile, number);
    add(&profile, "program", number + 1);
    assert_int_equal(pprof_encode(&profile, &(struct pprof_write_options){0}, bytes), 0);
    AUTO_VECTOR byte_vector stored = {0};
    assert_int_equal(piece_encode(&profile, &stored), 0);
    AUTO_CLOSE int file =
        openat(directory, piece_name(time_of(number)).text, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    assert_int_equal(file_write_all(file, stored.items, stored.count), 0);
}

TEST(what_does_not_fit_in_memory_comes_back_from_history)
{
    char path[] = "/tmp/bpfprof-backlog-XXXXXX";
    AUTO_CLOSE int directory = open(mkdtemp(path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    CLEANUP(backlog_deinit)
    struct backlog backlog = {.open = open_in, .context = &directory, .size_limit = 1000};
    for (int number = 0; number < 40; number++) {
        AUTO_VECTOR byte_vector bytes = {0};
        make_piece(number, directory, &bytes);
        /* An earlier run pushed 0 and 1, and left 2 to 4. */
        if (number == 5)
            assert_int_equal(
                backlog_resume(&backlog, (struct stretch){time_of(2).start, time_of(5).start}), 0);
        struct piece piece = {.time = time_of(number), .bytes = {bytes.items, bytes.count}};
        assert_int_equal(number < 5 ? 0 : backlog_add(&backlog, piece, true), 0);
        assert_in_range(backlog.size, 0, 1000);
    }
    unlinkat(directory, piece_name(time_of(9)).text, 0);
    unlinkat(directory, piece_name(time_of(39)).text, 0); /* which is still in memory */
    assert_int_equal(backlog_count(&backlog), 38);
    for (int number = 2; number < 40; number++) {
        CLEANUP(profile_deinit) struct profile profile;
        profile_init(&profile);
        assert_int_equal(backlog_take(&backlog, &profile, NULL), number == 9 ? -ENODATA : 0);
        if (number != 9)
            assert_int_equal(values_total(&profile, 0), number + 1);
    }
    for (int number = 0; number < 40; number++)
        unlinkat(directory, piece_name(time_of(number)).text, 0);
    assert_int_equal(rmdir(path), 0);
}

TEST(pieces_that_fit_only_when_packed_are_kept)
{
    CLEANUP(backlog_deinit) struct backlog backlog = {.size_limit = 4000};
    for (int number = 0; number < 3; number++) {
        CLEANUP(profile_deinit) struct profile profile;
        init_interval(&profile, number);
        AUTO_FREE char *long_name = must_format("%05000d", number);
        add(&profile, long_name, number + 1);
        AUTO_VECTOR byte_vector bytes = {0};
        assert_int_equal(pprof_encode(&profile, &(struct pprof_write_options){0}, &bytes), 0);
        struct piece piece = {.time = time_of(number), .bytes = {bytes.items, bytes.count}};
        assert_int_equal(backlog_add(&backlog, piece, true), 0);
    }
    for (int number = 0; number < 3; number++) {
        CLEANUP(profile_deinit) struct profile profile;
        profile_init(&profile);
        assert_int_equal(backlog_take(&backlog, &profile, NULL), 0);
        assert_int_equal(values_total(&profile, 0), number + 1);
    }
}

static void reopen(struct bookmark *bookmark)
{
    bookmark_deinit(bookmark);
    lseek(bookmark->file, 0, SEEK_SET);
    bookmark_init(bookmark, bookmark->file);
}

TEST(a_bookmark_is_read_back_and_a_damaged_one_is_not_believed)
{
    AUTO_CLOSE int file = memfd_create("bookmark", MFD_CLOEXEC);
    CLEANUP(bookmark_deinit) struct bookmark bookmark;
    bookmark_init(&bookmark, file);
    bookmark_advance(&bookmark, START);
    vector_push(&bookmark.parts, UINT64_MAX);
    bookmark_save(&bookmark);
    reopen(&bookmark);
    assert_true(bookmark.until == START && bookmark_has_part(&bookmark, UINT64_MAX));
    bookmark_advance(&bookmark, START + 1);
    reopen(&bookmark);
    assert_true(bookmark.until == START + 1 && !bookmark.parts.count);
    assert_int_equal(ftruncate(file, 9), 0);
    reopen(&bookmark);
    assert_int_equal(bookmark.until, 0);
}

TEST(any_bytes_can_be_an_otlp_answer)
{
    uint64_t seed = 1;
    size_t rejections = 0;
    for (int round = 0; round < 100000; round++) {
        static const uint8_t likely[] = {0x0a, 0x08, 0x12, 0, 1, 2, 4, 0x80, 0xff};
        size_t size = next_random(&seed) % 12;
        AUTO_FREE uint8_t *bytes = must_calloc(size, 1);
        for (size_t i = 0; i < size; i++)
            bytes[i] = likely[next_random(&seed) % sizeof(likely)];
        struct push_item item = {0};
        free(otlp_format.read_answer(
            &(struct http_answer){.status = 200, .body = {bytes, size, size}},
            &(push_item_vector){&item, 1, 1}));
        rejections += item.has_failed;
    }
    assert_true(rejections > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_hour_of_churn_stays_within_the_limit_and_crowds_out_no_service),
        cmocka_unit_test(a_part_is_not_taken_for_that_of_another_interval),
        cmocka_unit_test(what_does_not_fit_in_memory_comes_back_from_history),
        cmocka_unit_test(pieces_that_fit_only_when_packed_are_kept),
        cmocka_unit_test(a_bookmark_is_read_back_and_a_damaged_one_is_not_believed),
        cmocka_unit_test(any_bytes_can_be_an_otlp_answer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
