#include "base/duration.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"

#define LONGEST (100.0 * 365 * 86400 * SECOND)

static const struct {
    const char *suffix;
    int64_t nanoseconds;
} units[] = {
    {"ns", 1},     {"us", MICROSECOND}, {"µs", MICROSECOND},  {"ms", MILLISECOND},
    {"s", SECOND}, {"m", 60 * SECOND},  {"h", 3600 * SECOND}, {"d", 86400 * SECOND},
};

static int64_t take_unit(const char **text)
{
    for (size_t i = 0; i < ARRAY_COUNT(units); i++) {
        size_t length = strlen(units[i].suffix);
        if (strncmp(*text, units[i].suffix, length) == 0) {
            *text += length;
            return units[i].nanoseconds;
        }
    }
    return 0;
}

/* Digits with at most one point. strtod would also take signs, exponents and the locale's comma. */
static int take_number(const char **text, double *number)
{
    const char *at = *text;
    double divisor = 1;
    int digits = 0;
    for (*number = 0; *at >= '0' && *at <= '9'; at++, digits++)
        *number = *number * 10 + (*at - '0');
    if (*at == '.') {
        for (at++; *at >= '0' && *at <= '9'; at++, digits++) {
            divisor *= 10;
            *number += (*at - '0') / divisor;
        }
    }
    *text = at;
    return digits ? 0 : -EINVAL;
}

int duration_parse(const char *text, int64_t *nanoseconds)
{
    double total = 0;
    const char *at = text;
    do {
        const char *start = at;
        double number;
        if (take_number(&at, &number) < 0)
            return -EINVAL;
        int64_t unit = start == text && !*at ? SECOND : take_unit(&at);
        if (!unit)
            return -EINVAL;
        total += number * (double)unit;
    } while (*at);
    if (total > LONGEST)
        return -ERANGE;
    *nanoseconds = (int64_t)__builtin_round(total);
    return 0;
}
