#include "views/top/intervals.h"

#include "profile/copy.h"
#include "profile/values.h"

/* Of interned data. The tables around it take about as much again. */
#define GATHERED_LIMIT ((size_t)96 << 20)

void top_history_init(struct top_history *history)
{
    *history = (struct top_history){0};
    profile_init(&history->gathered);
    profile_init(&history->recent);
}

void top_history_deinit(struct top_history *history)
{
    profile_deinit(&history->gathered);
    profile_deinit(&history->recent);
}

static void append(struct profile *to, const struct profile *interval, int64_t time)
{
    CLEANUP(copier_deinit) struct profile_copier copier;
    copier_init(&copier, to, interval);
    if (to->sample_types.count)
        to->duration += interval->duration;
    else
        copy_header(&copier);
    to->comments.count = 0; /* they speak of one interval */
    for (uint32_t id = 0; id < profile_sample_count(interval); id++) {
        struct profile_sample sample = copy_sample(&copier, id);
        sample.time = time;
        profile_add_sample(to, sample, profile_values(interval, id));
    }
}

static void forget_interval(struct profile *recent, int64_t number, int64_t length)
{
    CLEANUP(profile_deinit) struct profile before = *recent;
    profile_init(recent);
    CLEANUP(copier_deinit) struct profile_copier copier;
    copier_init(&copier, recent, &before);
    copy_header(&copier);
    recent->time += length;
    recent->duration -= length;
    for (uint32_t id = 0; id < profile_sample_count(&before); id++)
        if (profile_sample(&before, id)->time > number)
            profile_add_sample(recent, copy_sample(&copier, id), profile_values(&before, id));
}

static size_t stored_bytes(const struct profile *profile)
{
    return profile->strings.stored_bytes + profile->locations.stored_bytes +
           profile->stacks.stored_bytes + profile->label_sets.stored_bytes +
           profile->samples.stored_bytes;
}

bool top_history_add(struct top_history *history, const struct profile *interval)
{
    int64_t number = ++history->intervals;
    int64_t *length = &history->lengths[number % TOP_RECENT_INTERVALS];
    if (number > TOP_RECENT_INTERVALS)
        forget_interval(&history->recent, number - TOP_RECENT_INTERVALS, *length);
    *length = interval->duration;
    append(&history->recent, interval, number);

    memmove(history->loads, history->loads + 1, sizeof(history->loads) - sizeof(*history->loads));
    double total = (double)values_total(interval, values_default_column(interval));
    history->loads[TOP_REMEMBERED_LOADS - 1] = *length > 0 ? total / (double)*length : 0;

    bool has_room = stored_bytes(&history->gathered) < GATHERED_LIMIT;
    if (!has_room) {
        profile_deinit(&history->gathered);
        profile_init(&history->gathered);
    }
    append(&history->gathered, interval, 0);
    return has_room;
}
