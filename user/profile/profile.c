#include "profile/profile.h"

#include <stddef.h>

void profile_init(struct profile *profile)
{
    *profile = (struct profile){0};
    profile_add_string(profile, "");
}

void profile_deinit(struct profile *profile)
{
    vector_deinit(&profile->sample_types);
    vector_deinit(&profile->comments);
    vector_deinit(&profile->values);
    vector_deinit(&profile->times.bytes);
    interner_deinit(&profile->strings);
    interner_deinit(&profile->mappings);
    interner_deinit(&profile->functions);
    interner_deinit(&profile->locations);
    vector_deinit(&profile->new_location);
    interner_deinit(&profile->stacks);
    interner_deinit(&profile->label_sets);
    interner_deinit(&profile->samples);
}

void profile_add_sample_type(struct profile *profile, const char *type, const char *unit)
{
    struct profile_value_type added = {.type = profile_add_string(profile, type)};
    added.unit = profile_add_string(profile, unit);
    vector_push(&profile->sample_types, added);
}

uint32_t profile_add_string(struct profile *profile, const char *text)
{
    return interner_add_text(&profile->strings, text);
}

uint32_t profile_add_mapping(struct profile *profile, const struct profile_mapping *mapping)
{
    return interner_add(&profile->mappings, mapping, sizeof(*mapping));
}

uint32_t profile_add_function(struct profile *profile, const struct profile_function *function)
{
    return interner_add(&profile->functions, function, sizeof(*function));
}

uint32_t profile_add_location(struct profile *profile, uint32_t mapping, uint64_t address,
                              const struct profile_line *lines, size_t line_count)
{
    struct profile_location header = {address, mapping, line_count};
    byte_vector *bytes = &profile->new_location;
    bytes->count = 0;
    vector_append(bytes, &header, sizeof(header));
    vector_append(bytes, lines, line_count * sizeof(*lines));
    return interner_add(&profile->locations, bytes->items, bytes->count);
}

uint32_t profile_add_named_location(struct profile *profile, const char *name)
{
    /* With no system name, pprof leaves the name alone instead of trying to demangle it. */
    struct profile_function function = {.name = profile_add_string(profile, name)};
    struct profile_line line = {.function = profile_add_function(profile, &function)};
    return profile_add_location(profile, PROFILE_NO_MAPPING, 0, &line, 1);
}

uint32_t profile_add_stack(struct profile *profile, const uint32_t *locations, size_t count)
{
    return interner_add(&profile->stacks, locations, count * sizeof(*locations));
}

uint32_t profile_add_labels(struct profile *profile, const struct profile_label *labels,
                            size_t count)
{
    return interner_add(&profile->label_sets, labels, count * sizeof(*labels));
}

void profile_add_sample(struct profile *profile, struct profile_sample sample,
                        const int64_t *values)
{
    size_t width = profile->sample_types.count;
    size_t first = interner_add(&profile->samples, &sample, sizeof(sample)) * width;
    if (first == profile->values.count)
        vector_resize(&profile->values, first + width);
    /* A foreign file's values may overflow, which must not be undefined. */
    for (size_t i = 0; i < width; i++)
        (void)__builtin_add_overflow(profile->values.items[first + i], values[i],
                                     &profile->values.items[first + i]);
}

const struct profile_label *profile_find_label(const struct profile *profile, uint32_t labels,
                                               const char *key)
{
    struct profile_labels set = profile_labels(profile, labels);
    for (size_t i = 0; i < set.count; i++)
        if (strcmp(profile_string(profile, set.items[i].key), key) == 0)
            return &set.items[i];
    return NULL;
}
