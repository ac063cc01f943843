/* The input is a duration or a point in time, as a command line or a URL would give it. */
#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/duration.h"
#include "base/memory.h"
#include "profile/moment.h"

#define CENTURY (100LL * 365 * 86400 * SECOND)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_duration(const char *text)
{
    int64_t nanoseconds = -1;
    if (duration_parse(text, &nanoseconds) < 0) {
        if (nanoseconds != -1)
            abort();
        return;
    }
    if (nanoseconds < 0 || nanoseconds > CENTURY)
        abort();

    /* Written out plainly it reads the same, to within a double's precision. */
    AUTO_FREE char *plain = must_format("%" PRId64 "ns", nanoseconds);
    int64_t again;
    if (nanoseconds < CENTURY / 2 &&
        (duration_parse(plain, &again) < 0 || llabs(again - nanoseconds) > nanoseconds >> 48))
        abort();
}

static void check_moment(const char *text)
{
    static const int64_t starts[] = {0, 1800000000 * SECOND, INT64_MAX};
    struct moment moment;
    if (moment_parse(text, &moment, NULL) < 0)
        return;
    for (size_t i = 0; i < ARRAY_COUNT(starts); i++) {
        int64_t time = moment_resolve(moment, starts[i], starts[1]);
        if (time <= 0 || !moment_format(time).text[0])
            abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = memcpy(must_calloc(size + 1, 1), data, size);
    check_duration(text);
    check_moment(text);
    return 0;
}
