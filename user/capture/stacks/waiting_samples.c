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
    vector_for_each(waiter, &waiting->queue)
        destroy(*waiter);
    vector_deinit(&waiting->queue);
    waiting->bytes = 0;
}

void waiting_samples_add(struct waiting_samples *waiting, const struct raw_sample *sample,
                         struct stack_progress *progress)
{
    struct waiting_sample *waiter = must_calloc(1, sizeof(*waiter));
    raw_sample_detach(sample, &waiter->sample);
    waiter->progress = TAKE(*progress, (struct stack_progress){0});
    waiter->since = waiter->asked_at = clock_read(CLOCK_MONOTONIC);
    waiter->bytes = sizeof(*waiter) + waiter->sample.copied_bytes;
    waiting->bytes += waiter->bytes;
    vector_push(&waiting->queue, waiter);
}

void waiting_samples_retry(struct waiting_samples *waiting, int64_t end_those_before,
                           waiting_sample_retry *retry, void *context)
{
    size_t kept = 0;
    int64_t now = clock_read(CLOCK_MONOTONIC);
    vector_for_each(place, &waiting->queue) {
        struct waiting_sample *waiter = *place;
        struct awaited_job awaited = waiter->progress.awaited;
        bool may_wait = waiter->asked_at >= end_those_before &&
                        now - waiter->since < LONGEST_STAY && waiting->bytes <= waiting->byte_limit;
        bool still_waits = may_wait && worker_pool_has(awaited.pool, awaited.key);
        if (still_waits || !retry(context, &waiter->sample, &waiter->progress, may_wait)) {
            waiter->asked_at = still_waits ? waiter->asked_at : now;
            waiting->queue.items[kept++] = waiter;
            continue;
        }
        waiting->bytes -= waiter->bytes;
        destroy(waiter);
    }
    waiting->queue.count = kept;
}

int64_t waiting_samples_earliest(const struct waiting_samples *waiting)
{
    int64_t earliest = FOREVER;
    vector_for_each(waiter, &waiting->queue)
        earliest = MIN(earliest, (int64_t)(*waiter)->sample.record->header.time);
    return earliest;
}
