#include "capture/polling.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/memory.h"

#define COUNTING_TIME (50 * MILLISECOND)
#define MEAN_PAUSE (3 * MILLISECOND)
/* Stacks that are further apart hardly disturb each other, and waking for them costs less. */
#define FREQUENT_GAP (8 * MILLISECOND)
/* Code that lives for milliseconds has to be read at once. */
#define TIME_WITHOUT_POLLING SECOND

int64_t polling_pause(struct polling *polling, struct kernel_maps *maps, struct stack_counts stacks,
                      int64_t now)
{
    bool was_polling = *maps->is_polled;
    if (TAKE(polling->earlier.too_late, stacks.too_late) != stacks.too_late) {
        polling->forbidden_until = now + TIME_WITHOUT_POLLING;
        PUBLISH(*maps->is_polled, false);
    }
    int64_t elapsed = now - polling->counted_since;
    int64_t count = (int64_t)(stacks.new_ones - polling->earlier.new_ones);
    bool is_frequent = count > MAX(elapsed, COUNTING_TIME) / FREQUENT_GAP;
    /* A burst, as when a target is first met, does not have to last until the count is over. */
    if (is_frequent || elapsed >= COUNTING_TIME) {
        PUBLISH(*maps->is_polled, is_frequent && now >= polling->forbidden_until);
        polling->counted_since = now;
        polling->earlier = stacks;
    }
    /* One more round finds what was sent just as polling ended. */
    return was_polling || *maps->is_polled
               ? MEAN_PAUSE / 2 + (int64_t)(hash_combine(1, now) % MEAN_PAUSE)
               : FOREVER;
}
