#include "capture/kernel/pace.h"

#include <math.h>
#include <sys/param.h>

#include "base/clock.h"

#define SHORTEST_STRETCH (240 * MILLISECOND)

enum {
    LEAST_TICKS_IN_STRETCH = 16,
    MOST_TICKS_CAUGHT_UP = 3, /* in one stretch */
};

bool pace_update(struct pace *pace, int64_t nominal_period, int64_t now, double chance)
{
    int64_t stretch = MAX(SHORTEST_STRETCH, LEAST_TICKS_IN_STRETCH * nominal_period);
    int64_t elapsed = now - pace->since;
    if (pace->period && elapsed < stretch)
        return false;
    if (pace->period) {
        int64_t ticks = elapsed / pace->period;
        pace->behind += (double)elapsed / (double)nominal_period - (double)ticks;
    }
    /* A run that is too brief for a second stretch is as likely to gain as to lose. */
    bool is_fast = pace->period ? pace->behind > 0 : chance < 0.5;
    double slip = MAX(1 + fmod(2 * chance, 1), MIN(fabs(pace->behind), MOST_TICKS_CAUGHT_UP));
    double ticks = (double)stretch / (double)nominal_period + (is_fast ? slip : -slip);
    pace->period = (int64_t)((double)stretch / ticks);
    pace->since = now;
    return true;
}
