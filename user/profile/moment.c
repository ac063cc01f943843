#include "profile/moment.h"

#include <ctype.h>
#include <errno.h>

#include "base/clock.h"
#include "base/duration.h"
#include "profile/values.h"

enum {
    /* Years since 1900 whose every moment fits in 63 bits of nanoseconds. */
    FIRST_YEAR = 70,
    LAST_YEAR = 361,
};

static const char *take_fraction(const char *text, int64_t *nanoseconds)
{
    if (*text != '.' || !isdigit((unsigned char)text[1]))
        return text;
    int64_t weight = SECOND;
    for (text++; isdigit((unsigned char)*text); text++)
        *nanoseconds += (*text - '0') * (weight /= 10);
    return text;
}

/* The rest of the text must be a zone or nothing. A URL's query turns its "+" into a space. */
static bool to_seconds(struct tm fields, const char *zone, time_t *seconds)
{
    struct tm offset = {0};
    int day = fields.tm_mday;
    if (!*zone) {
        fields.tm_isdst = -1;
        *seconds = mktime(&fields);
        return fields.tm_mday == day;
    }
    if (strcasecmp(zone, "Z") != 0 && strcmp(zone, " UTC") != 0) {
        const char *end = strchr("+- ", *zone) ? strptime(zone + 1, "%H:%M", &offset) : NULL;
        if (!end || *end)
            return false;
    }
    *seconds = timegm(&fields) - (*zone == '-' ? -60 : 60) * (offset.tm_hour * 60 + offset.tm_min);
    return fields.tm_mday == day;
}

static bool parse_date(const char *text, int64_t *nanoseconds)
{
    struct tm fields = {0};
    int64_t fraction = 0;
    text = strptime(text, "%Y-%m-%d", &fields);
    if (text && *text)
        text = strchr("Tt ", *text) ? strptime(text + 1, "%H:%M", &fields) : NULL;
    if (text && *text == ':' && (text = strptime(text, ":%S", &fields)))
        text = take_fraction(text, &fraction);
    time_t seconds;
    if (!text || fields.tm_year < FIRST_YEAR || fields.tm_year > LAST_YEAR ||
        !to_seconds(fields, text, &seconds))
        return false;
    *nanoseconds = seconds * SECOND + fraction;
    return true;
}

int moment_parse(const char *text, struct moment *moment, struct error *error)
{
    int64_t nanoseconds = 0;
    if (strcmp(text, "now") == 0 || (*text == '-' && duration_parse(text + 1, &nanoseconds) == 0))
        *moment = (struct moment){MOMENT_BEFORE_NOW, nanoseconds};
    else if (duration_parse(text, &nanoseconds) == 0)
        *moment = (struct moment){MOMENT_AFTER_START, nanoseconds};
    else if (parse_date(text, &nanoseconds))
        *moment = (struct moment){MOMENT_ABSOLUTE, nanoseconds};
    else
        return error_set(error, -EINVAL,
                         "expected a time since the start (5s), a time before now (-10m), or a "
                         "date such as 2026-03-01T14:05:00Z");
    return 0;
}

int64_t moment_resolve(struct moment moment, int64_t start, int64_t now)
{
    int64_t time = moment.nanoseconds;
    if (moment.kind == MOMENT_UNSET)
        return 0;
    if (moment.kind == MOMENT_AFTER_START)
        value_add(&time, start);
    if (moment.kind == MOMENT_BEFORE_NOW)
        time = now - time;
    return time > 0 ? time : 1;
}

static struct moment_text format_fields(const struct tm *fields)
{
    struct moment_text result = {""};
    if (fields)
        strftime(result.text, sizeof(result.text), "%Y-%m-%d %H:%M:%S %Z", fields);
    return result;
}

struct moment_text moment_format(int64_t unix_nanoseconds)
{
    return format_fields(localtime_r(&(time_t){unix_nanoseconds / SECOND}, &(struct tm){0}));
}

struct moment_text moment_format_utc(int64_t unix_nanoseconds)
{
    struct tm fields = {0};
    gmtime_r(&(time_t){unix_nanoseconds / SECOND}, &fields);
    fields.tm_zone = "UTC";
    return format_fields(&fields);
}
