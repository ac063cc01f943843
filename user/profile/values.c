#include "profile/values.h"

#include <errno.h>
#include <strings.h>

#include "base/clock.h"

static const struct {
    const char *name;
    const char *symbol;
    struct unit unit;
} units[] = {
    {"nanosecond", "ns", {DIMENSION_TIME, 1}},
    {"microsecond", "us", {DIMENSION_TIME, MICROSECOND}},
    {"millisecond", "ms", {DIMENSION_TIME, MILLISECOND}},
    {"second", "s", {DIMENSION_TIME, SECOND}},
    {"minute", "min", {DIMENSION_TIME, 60 * SECOND}},
    {"hour", "hr", {DIMENSION_TIME, 3600 * SECOND}},
    {"byte", "b", {DIMENSION_BYTES, 1}},
    {"kilobyte", "kb", {DIMENSION_BYTES, 1 << 10}},
    {"megabyte", "mb", {DIMENSION_BYTES, 1 << 20}},
    {"gigabyte", "gb", {DIMENSION_BYTES, 1 << 30}},
    {UNIT_THOUSANDTHS, UNIT_THOUSANDTHS, {DIMENSION_FRACTION, 1000}},
    {UNIT_MILLIONTHS, UNIT_MILLIONTHS, {DIMENSION_FRACTION, 1000000}},
};

struct unit unit_parse(const char *name)
{
    for (size_t i = 0; i < ARRAY_COUNT(units); i++) {
        size_t length = strlen(units[i].name);
        if (strcasecmp(name, units[i].symbol) == 0 ||
            (strncasecmp(name, units[i].name, length) == 0 &&
             (!name[length] || strcasecmp(name + length, "s") == 0)))
            return units[i].unit;
    }
    return (struct unit){DIMENSION_OTHER, 1};
}

size_t values_default_column(const struct profile *profile)
{
    for (size_t i = 0; i < profile->sample_types.count && profile->default_sample_type; i++)
        if (profile->sample_types.items[i].type == profile->default_sample_type)
            return i;
    return profile->sample_types.count - 1;
}

int values_find_column(const struct profile *profile, const char *name, size_t *column,
                       struct error *error)
{
    char known[512] = "";
    for (size_t i = 0; i < profile->sample_types.count; i++) {
        char index[24];
        snprintf(index, sizeof(index), "%zu", i);
        if (strcmp(name, values_type(profile, i)) == 0 || strcmp(name, index) == 0) {
            *column = i;
            return 0;
        }
        size_t used = strlen(known);
        snprintf(known + used, sizeof(known) - used, "%s%s", i ? ", " : "",
                 values_type(profile, i));
    }
    return error_set(error, -ENOENT, "there is no sample type '%s'; the profile has %s", name,
                     known);
}

int64_t values_total(const struct profile *profile, size_t column)
{
    int64_t total = 0;
    for (uint32_t id = 0; id < profile_sample_count(profile); id++)
        value_add(&total, profile_values(profile, id)[column]);
    return total;
}

int64_t values_sample_length(const struct profile *profile, uint32_t sample)
{
    struct unit unit = unit_parse(profile_string(profile, profile->period_type.unit));
    int64_t length = profile->period;
    for (size_t column = profile->sample_types.count; column-- > 0;) {
        struct unit own = values_unit(profile, column);
        if (own.dimension == DIMENSION_TIME) {
            unit = own;
            length = profile_values(profile, sample)[column];
            break;
        }
    }
    if (unit.dimension != DIMENSION_TIME || length < 0 ||
        __builtin_mul_overflow(length, unit.scale, &length))
        return 0;
    return length;
}

bool values_have_time(const struct profile *profile)
{
    for (uint32_t id = 0; id < profile_sample_count(profile); id++)
        if (profile_sample(profile, id)->time)
            return true;
    return profile->times.count;
}
