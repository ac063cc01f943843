/* Values as people read them: 1.25s, 310ms, 4.50MB, 1200, 12.3%. */
#pragma once

#include "profile/values.h"

/* Returned by value, so that several fit in one printf: amount_of(...).text */
struct amount {
    char text[32];
};

/* Bytes go by 1,024, as in pprof. Counts are exact. */
struct amount amount_of(struct unit unit, int64_t value);
/* The bare number, with the decimals of a fractional count. */
struct amount amount_exact(struct unit unit, int64_t value);
struct amount amount_of_time(int64_t nanoseconds);
/* With a sign, unless it is zero. */
struct amount amount_of_change(struct unit unit, int64_t change);

struct amount amount_share(int64_t part, int64_t whole);
struct amount amount_share_change(int64_t change, int64_t whole);
