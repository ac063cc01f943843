#include "sources/source.h"

#define EACH_SOURCE(USE) \
    USE(cpu)             \
    USE(off_cpu)         \
    USE(wall)            \
    USE(alloc)           \
    USE(heap)            \
    USE(goroutine)       \
    USE(block)

#define DECLARE(name) extern const struct source name##_source;
#define LIST(name) &name##_source,

EACH_SOURCE(DECLARE)

const struct source *const sources[] = {EACH_SOURCE(LIST) NULL};

extern const struct observer go_collector_observer;

const struct observer *const runtime_observers[RUNTIME_COUNT] = {
    [RUNTIME_go] = &go_collector_observer,
};

size_t source_value_count(const struct source *source)
{
    size_t count = 0;
    while (source->sample_types[count].name)
        count++;
    return count;
}

void source_init_profile(const struct capture_options *options, struct profile *profile)
{
    profile_init(profile);
    const struct source *source = options->source;
    for (const struct sample_type *type = source->sample_types; type->name; type++)
        profile_add_sample_type(profile, type->name, type->unit);
    profile->default_sample_type = profile_add_string(profile, source->default_sample_type ?: "");
    profile->period_type = profile->sample_types.items[profile->sample_types.count - 1];
    profile->period = SECOND / options->rate;
    if (source->period_type.name) {
        profile->period_type.type = profile_add_string(profile, source->period_type.name);
        profile->period_type.unit = profile_add_string(profile, source->period_type.unit);
        profile->period = source->period;
    }
}
