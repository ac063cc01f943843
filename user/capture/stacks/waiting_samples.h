/*
 * Samples that wait for a worker, oldest first. The queue is bounded in bytes, and each wait for
 * an answer in time: past either, a sample is kept as far as it has got. All zeroes is an empty
 * one.
 */
#pragma once

#include "capture/stacks/stack_resolver.h"

struct waiting_sample {
    struct raw_sample sample;
    struct stack_progress progress;
    int64_t since;
    int64_t asked_at; /* when it began to wait for its present job */
    size_t bytes;
};

/* The job's key is here too, so that an answer finds its samples without a look at the others. */
struct waiting_place {
    uint64_t awaited_key; /* 0 if its last question started no job: then any answer will do */
    struct waiting_sample *waiter;
};

struct waiting_samples {
    VECTOR(struct waiting_place) queue;
    size_t bytes;
    size_t byte_limit;
};

/* Returns whether the sample is done with. It must be, unless it `may_wait`. */
typedef bool waiting_sample_retry(void *context, struct raw_sample *sample,
                                  struct stack_progress *progress, bool may_wait);

void waiting_samples_deinit(struct waiting_samples *waiting);

/* Copies the sample, and takes over its progress. */
void waiting_samples_add(struct waiting_samples *waiting, const struct raw_sample *sample,
                         struct stack_progress *progress);

/*
 * Retries those whose job is finished, and ends those that are past a bound or came before a time.
 * With the key of a job that has just finished, it looks only at those that waited for that.
 */
void waiting_samples_retry(struct waiting_samples *waiting, const uint64_t *finished_key,
                           int64_t end_those_before, waiting_sample_retry *retry, void *context);

/* The earliest moment that any is a sample of, or FOREVER. */
int64_t waiting_samples_earliest(const struct waiting_samples *waiting);

/* When the oldest began to wait, or FOREVER. */
static inline int64_t waiting_samples_since(const struct waiting_samples *waiting)
{
    return waiting->queue.count ? waiting->queue.items[0].waiter->since : FOREVER;
}
