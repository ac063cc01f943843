#include "capture/polling.h"

#include "base/clock.h"
#include "base/hash.h"

#define COUNTING_TIME (50 * MILLISECOND)
#define MEAN_PAUSE (3 * MILLISECOND)
/* Stacks that are further apart hardly disturb each other, and waking for them costs less. */
#define FREQUENT_GAP (8 * MILLISECOND)

int64_t polling_pause(struct polling *polling, struct kernel_maps *maps, uint64_t stacks,
                      int64_t now)
{
    bool was_polling = *maps->is_polled;
    int64_t elapsed = now - polling->counted_since;
    if (elapsed >= COUNTING_TIME) {
        PUBLISH(*maps->is_polled,
                (int64_t)(stacks - polling->earlier_stacks) > elapsed / FREQUENT_GAP);
        *polling = (struct polling){now, stacks};
    }
    /* One more round finds what was sent just as polling ended. */
    return was_polling || *maps->is_polled
               ? MEAN_PAUSE / 2 + (int64_t)(hash_combine(1, now) % MEAN_PAUSE)
               : FOREVER;
}
