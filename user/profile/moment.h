/*
 * A point in time as users type it: "5s" after the profile's start, "-10m" before now, "now", or
 * RFC 3339 ("2026-03-01T14:05:00Z"). A date without a zone is local time.
 */
#pragma once

#include <stdint.h>

#include "base/log.h"

/* All zeroes is "not given". */
struct moment {
    enum {
        MOMENT_UNSET,
        MOMENT_AFTER_START,
        MOMENT_BEFORE_NOW,
        MOMENT_ABSOLUTE,
    } kind;
    int64_t nanoseconds;
};

int moment_parse(const char *text, struct moment *moment, struct error *error);

/* Unix nanoseconds, or 0 for a moment that is not given. */
int64_t moment_resolve(struct moment moment, int64_t start, int64_t now);

struct moment_text {
    char text[48];
};

/* "2026-03-01 14:05:00 UTC", in local time. */
struct moment_text moment_format(int64_t unix_nanoseconds);
/* For text that is stored, or read on another machine. */
struct moment_text moment_format_utc(int64_t unix_nanoseconds);
