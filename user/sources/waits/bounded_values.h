/* Keeps the number of a label's values bounded. All zeroes is an empty set. */
#pragma once

#include "base/clock.h"
#include "base/interner.h"

enum {
    MOST_LABEL_VALUES = 256
};

#define LABEL_VALUES_LIFETIME (600 * SECOND)

struct bounded_values {
    struct interner seen;
    int64_t since;
};

/* Whether the value is among the first so many. A full set starts afresh after a while. */
static inline bool bounded_values_admit(struct bounded_values *values, const char *text,
                                        int64_t time)
{
    if (interner_count(&values->seen) >= MOST_LABEL_VALUES) {
        if (time - values->since < LABEL_VALUES_LIFETIME)
            return interner_find(&values->seen, text, strlen(text), &(uint32_t){0});
        interner_deinit(&values->seen);
    }
    if (!interner_count(&values->seen))
        values->since = time;
    interner_add_text(&values->seen, text);
    return true;
}
