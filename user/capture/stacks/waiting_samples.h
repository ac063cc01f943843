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

struct waiting_samples {
    VECTOR(struct waiting_sample *) queue;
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

/* Retries those whose job is finished, and ends those that are past a bound or came before a time.
 */
void waiting_samples_retry(struct waiting_samples *waiting, int64_t end_those_before,
                           waiting_sample_retry *retry, void *context);

/* The earliest moment that any is a sample of, or FOREVER. */
int64_t waiting_samples_earliest(const struct waiting_samples *waiting);

/* When the oldest began to wait, or FOREVER. */
static inline int64_t waiting_samples_since(const struct waiting_samples *waiting)
{
    return waiting->queue.count ? waiting->queue.items[0]->since : FOREVER;
}
