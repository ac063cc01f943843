#include "capture/stacks/waiting_samples.h"

#include <sys/param.h>

/* However many answers it gets: the mappings of its moment are kept meanwhile. */
#define LONGEST_STAY (60 * SECOND)

static void destroy(struct waiting_sample *waiter)
{
    raw_sample_deinit(&waiter->sample);
    stack_progress_deinit(&waiter->progress);
    free(waiter);
}

void waiting_samples_deinit(struct waiting_samples *waiting)
{
    vector_for_each(place, &waiting->queue)
        destroy(place->waiter);
    vector_deinit(&waiting->queue);
    waiting->bytes = 0;
}

/* A walk has room for many frames, which would be most of what a shallow sample takes. */
static struct waiting_place begin_wait(struct waiting_samples *waiting,
                                       struct waiting_sample *waiter, int64_t now)
{
    struct walk_progress *walk = &waiter->progress.walk;
    vector_trim(&walk->frames);
    waiting->bytes -= waiter->bytes;
    waiter->bytes = sizeof(*waiter) + waiter->sample.copied_bytes +
                    walk->frames.capacity * sizeof(*walk->frames.items);
    waiting->bytes += waiter->bytes;
    waiter->asked_at = now;
    struct awaited_job awaited = waiter->progress.awaited;
    return (struct waiting_place){worker_pool_has(awaited.pool, awaited.key) ? awaited.key : 0,
                                  waiter};
}

void waiting_samples_add(struct waiting_samples *waiting, const struct raw_sample *sample,
                         struct stack_progress *progress)
{
    struct waiting_sample *waiter = must_calloc(1, sizeof(*waiter));
    raw_sample_detach(sample, &waiter->sample);
    waiter->progress = TAKE(*progress, (struct stack_progress){0});
    waiter->since = clock_read(CLOCK_MONOTONIC);
    vector_push(&waiting->queue, begin_wait(waiting, waiter, waiter->since));
}

void waiting_samples_retry(struct waiting_samples *waiting, const uint64_t *finished_key,
                           int64_t end_those_before, waiting_sample_retry *retry, void *context)
{
    struct waiting_place *kept = waiting->queue.items;
    int64_t now = clock_read(CLOCK_MONOTONIC);
    vector_for_each(place, &waiting->queue) {
        if (finished_key && place->awaited_key && place->awaited_key != *finished_key) {
            *kept++ = *place;
            continue;
        }
        struct waiting_sample *waiter = place->waiter;
        bool may_wait = waiter->asked_at >= end_those_before &&
                        now - waiter->since < LONGEST_STAY && waiting->bytes <= waiting->byte_limit;
        if (may_wait && worker_pool_has(waiter->progress.awaited.pool, place->awaited_key)) {
            *kept++ = *place;
        } else if (!retry(context, &waiter->sample, &waiter->progress, may_wait)) {
            *kept++ = begin_wait(waiting, waiter, now);
        } else {
            waiting->bytes -= waiter->bytes;
            destroy(waiter);
        }
    }
    waiting->queue.count = kept - waiting->queue.items;
}

int64_t waiting_samples_earliest(const struct waiting_samples *waiting)
{
    int64_t earliest = FOREVER;
    vector_for_each(place, &waiting->queue)
        earliest = MIN(earliest, (int64_t)place->waiter->sample.record->header.time);
    return earliest;
}
