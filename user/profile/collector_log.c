#include "profile/collector_log.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "profile/labels.h"
#include "profile/values.h"

#define PREFIX "#go-collector/1"
/* So that no sum of a few of them overflows. */
#define LARGEST_NUMBER (INT64_MAX / 3)
#define NUMBERS_OF(pointer) (int64_t *)(pointer), sizeof(*(pointer)) / sizeof(int64_t)

void collector_log_deinit(struct collector_log *log)
{
    vector_deinit(&log->cycles);
    vector_deinit(&log->points);
}

bool collector_log_is(const char *comment)
{
    return starts_with(comment, PREFIX);
}

static void write_numbers(FILE *stream, const char *mark, const int64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        fprintf(stream, "%s%" PRId64, i ? "," : mark, numbers[i]);
}

char *collector_log_format(const struct collector_log *log)
{
    byte_vector text = {0};
    FILE *stream = file_open_vector(&text);
    write_numbers(stream, PREFIX " ", NUMBERS_OF(&log->totals));
    vector_for_each(cycle, &log->cycles)
        write_numbers(stream, " c", NUMBERS_OF(cycle));
    vector_for_each(point, &log->points)
        write_numbers(stream, " p", NUMBERS_OF(point));
    fclose(stream);
    vector_push(&text, '\0');
    return (char *)text.items;
}

static bool read_numbers(const char **text, const char *mark, int64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++, mark = ",") {
        char *end;
        if (!starts_with(*text, mark))
            return false;
        numbers[i] = strtoll(*text + strlen(mark), &end, 10);
        *text = end;
        if (numbers[i] < 0 || numbers[i] > LARGEST_NUMBER)
            return false;
    }
    return true;
}

static bool has_process(const struct profile *profile, int64_t pid)
{
    for (uint32_t id = 0; id < profile_sample_count(profile); id++)
        if (label_number(profile, profile_sample(profile, id)->labels, LABEL_PID) == pid)
            return true;
    return false;
}

/* The collector is watched from a moment after sampling starts until a moment after it ends. */
static bool is_within(const struct profile *profile, int64_t time)
{
    return profile->time <= 0 || profile->duration <= 0 ||
           (time >= profile->time && time - profile->time - 10 * MILLISECOND <= profile->duration);
}

static void count_anew(struct collector_log *log)
{
    struct collector_totals *totals = &log->totals;
    totals->cycles = (int64_t)log->cycles.count;
    totals->pause_time = totals->longest_pause = 0;
    vector_for_each(cycle, &log->cycles) {
        value_add(&totals->pause_time, cycle->pause);
        totals->longest_pause = MAX(totals->longest_pause, cycle->pause);
    }
}

static bool parse(const struct profile *profile, const char *text, struct collector_log *log)
{
    log->cycles.count = log->points.count = 0;
    if (!read_numbers(&text, PREFIX " ", NUMBERS_OF(&log->totals)) ||
        !has_process(profile, log->totals.pid))
        return false;
    bool is_cut = false;
    for (struct collector_cycle cycle; read_numbers(&text, " c", NUMBERS_OF(&cycle));) {
        if (is_within(profile, log->totals.start + cycle.end))
            vector_push(&log->cycles, cycle);
        else
            is_cut = true;
    }
    for (struct collector_point point; read_numbers(&text, " p", NUMBERS_OF(&point));)
        if (is_within(profile, log->totals.start + point.time))
            vector_push(&log->points, point);
    if (is_cut)
        count_anew(log);
    return true;
}

bool collector_log_next(const struct profile *profile, size_t *comment, struct collector_log *log)
{
    while (*comment < profile->comments.count)
        if (parse(profile, profile_string(profile, profile->comments.items[(*comment)++]), log))
            return true;
    return false;
}
