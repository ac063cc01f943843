/* A profile's value columns: choosing one, adding it up, and its unit. */
#pragma once

#include "base/log.h"
#include "profile/profile.h"

/* Saturates, and never gives INT64_MIN, so that a foreign file's sums can be negated. */
static inline void value_add(int64_t *sum, int64_t value)
{
    if (__builtin_add_overflow(*sum, value, sum) || *sum == INT64_MIN)
        *sum = value > 0 ? INT64_MAX : -INT64_MAX;
}

/* Drops the fraction, and saturates too. */
static inline int64_t value_of_real(double real)
{
    if (real > -0x1p63 && real < 0x1p63)
        return (int64_t)real;
    return real > 0 ? INT64_MAX : real < 0 ? -INT64_MAX : 0;
}

/* The profile's default sample type, or else its last, as in pprof. */
size_t values_default_column(const struct profile *profile);

/* By name or by index. The message lists the names that there are. */
int values_find_column(const struct profile *profile, const char *name, size_t *column,
                       struct error *error);

int64_t values_total(const struct profile *profile, size_t column);

enum dimension {
    DIMENSION_OTHER,
    DIMENSION_TIME,
    DIMENSION_BYTES,
    DIMENSION_FRACTION, /* of a count, where `scale` values make one */
};

/* pprof's values are whole numbers, so a count with decimals is stored in one of these. */
#define UNIT_THOUSANDTHS "thousandths"
#define UNIT_MILLIONTHS "millionths"

struct unit {
    enum dimension dimension;
    int64_t scale; /* in nanoseconds or bytes; 1 for DIMENSION_OTHER */
};

struct unit unit_parse(const char *name);

static inline struct unit values_unit(const struct profile *profile, size_t column)
{
    return unit_parse(profile_string(profile, profile->sample_types.items[column].unit));
}

static inline const char *values_type(const struct profile *profile, size_t column)
{
    return profile_string(profile, profile->sample_types.items[column].type);
}

/* How long a timed sample lasts: its value of time, or else the period if that is one. */
int64_t values_sample_length(const struct profile *profile, uint32_t sample);

bool values_have_time(const struct profile *profile);
