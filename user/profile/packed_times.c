#include "profile/packed_times.h"

void profile_pack_times(struct profile *profile)
{
    CLEANUP(profile_deinit)
    struct profile timed = {.samples = TAKE(profile->samples, (struct interner){0}),
                            .values = TAKE(profile->values, (__typeof__(profile->values)){0})};
    size_t width = profile->sample_types.count;
    for (uint32_t id = 0; id < profile_sample_count(&timed); id++) {
        struct profile_sample sample = *profile_sample(&timed, id);
        const int64_t *values = timed.values.items + id * width;
        int64_t time = TAKE(sample.time, 0);
        profile_add_sample(profile, sample, values);
        uint32_t sum;
        if (time && interner_find(&profile->samples, &sample, sizeof(sample), &sum))
            sample_times_add(&profile->times, sum, time, values, width);
    }
}

void profile_unpack_times(struct profile *profile)
{
    CLEANUP(time_unpacker_deinit) struct time_unpacker unpacker;
    time_unpacker_init(&unpacker, profile);
    time_unpacker_next(&unpacker, SIZE_MAX);
    unpacker.part.samples = TAKE(profile->samples, unpacker.part.samples);
    unpacker.part.values = TAKE(profile->values, unpacker.part.values);
    vector_deinit(&profile->times.bytes);
    profile->times = (struct sample_times){0};
}

void time_unpacker_init(struct time_unpacker *unpacker, const struct profile *profile)
{
    *unpacker = (struct time_unpacker){*profile, profile, sample_times_read(&profile->times),
                                       must_calloc(profile->values.count, sizeof(int64_t)), false};
    unpacker->part.samples = (struct interner){0};
    unpacker->part.values = (__typeof__(profile->values)){0};
    unpacker->part.times = (struct sample_times){0};
    for (size_t i = 0; i < profile->values.count; i++)
        unpacker->without_time[i] = profile->values.items[i];
}

static void empty_part(struct time_unpacker *unpacker)
{
    interner_deinit(&unpacker->part.samples);
    vector_deinit(&unpacker->part.values);
}

void time_unpacker_deinit(struct time_unpacker *unpacker)
{
    empty_part(unpacker);
    free(unpacker->without_time);
}

static void add_samples_without_time(struct time_unpacker *unpacker)
{
    const struct profile *profile = unpacker->profile;
    size_t width = profile->sample_types.count;
    for (uint32_t id = 0; id < profile_sample_count(profile); id++) {
        const int64_t *values = unpacker->without_time + id * width;
        bool has_any = false;
        for (size_t column = 0; column < width; column++)
            has_any |= values[column] != 0;
        if (has_any)
            profile_add_sample(&unpacker->part, *profile_sample(profile, id), values);
    }
}

bool time_unpacker_next(struct time_unpacker *unpacker, size_t most_samples)
{
    if (unpacker->has_ended)
        return false;
    empty_part(unpacker);
    size_t width = unpacker->profile->sample_types.count;
    const struct sample_time *entry = &unpacker->reader.entry;
    while (profile_sample_count(&unpacker->part) < most_samples) {
        if (!sample_times_next(&unpacker->reader)) {
            add_samples_without_time(unpacker);
            unpacker->has_ended = true;
            break;
        }
        struct profile_sample sample = *profile_sample(unpacker->profile, entry->sample);
        sample.time = entry->time;
        profile_add_sample(&unpacker->part, sample, entry->values);
        for (size_t column = 0; column < width; column++)
            unpacker->without_time[entry->sample * width + column] -= entry->values[column];
    }
    return true;
}
