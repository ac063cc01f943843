/*
 * Picks few out of many events, without bias.
 *
 * Events are cut into blocks, and one at a random place in each stands for the whole block. So a
 * total is off by less than a block, and no rhythm in the program can hide from it. A block is as
 * long as it takes to keep to an allowance of samples in each epoch, about a second.
 */
#pragma once

#include "bpf/core/maps.h"

#define EPOCH_SHIFT 30
#define MISS_COST 4

/* Tallies that are compared need one of these between them, or they could disagree for a tick. */
struct epoch_clock {
    __u64 jiffies;
    __u64 epoch;
};

/* A sum over this epoch and over the last. */
struct tally {
    __u64 epoch;
    __u64 current;
    __u64 previous;
};

struct thinning {
    struct tally events;
    __u32 period;
    __u32 left;
    __u32 chosen;
    __u32 padding;
};

/* It is smaller while the trigger's samples miss, since each of those comes with a copy. */
INLINE __u64 allowance_of(enum trigger_id trigger, __u32 rate)
{
    const struct walk *last = walk_of(slot_on_this_cpu(trigger));
    return (last && last->sample.outcome == WALK_MISSED ? rate / MISS_COST : rate) + 1;
}

/* The tick count costs next to nothing, unlike the time. */
INLINE __u64 current_epoch(struct epoch_clock *clock)
{
    __u64 jiffies = bpf_jiffies64();
    if (jiffies != clock->jiffies)
        *clock = (struct epoch_clock){jiffies, bpf_ktime_get_ns() >> EPOCH_SHIFT};
    return clock->epoch;
}

/* Returns whether this began an epoch. */
INLINE int tally_add(struct tally *tally, __u64 epoch, __u64 amount)
{
    int is_new = epoch != tally->epoch;
    if (is_new) {
        tally->previous = epoch == tally->epoch + 1 ? tally->current : 0;
        tally->current = 0;
        tally->epoch = epoch;
    }
    tally->current += amount;
    return is_new;
}

INLINE __u64 tally_per_epoch(const struct tally *tally)
{
    return tally->current > tally->previous ? tally->current : tally->previous;
}

/*
 * Counts an event, and returns how many it stands for, or 0. Blocks are at most about `longest`.
 * With no allowance they are just that.
 */
INLINE __u32 thin(struct thinning *thinning, __u64 epoch, __u64 allowance, __u32 longest)
{
    int is_new_epoch = tally_add(&thinning->events, epoch, 1);
    if (!thinning->left || is_new_epoch || longest <= thinning->period / 2) {
        __u64 period = allowance ? tally_per_epoch(&thinning->events) / allowance + 1 : longest;
        period = period < longest ? period : longest;
        /* Giving a block up adds no bias, since that does not depend on which event was chosen. */
        if (!thinning->left || period <= thinning->period / 2) {
            thinning->period = thinning->left = period;
            thinning->chosen = bpf_get_prandom_u32() % period;
        }
    }
    return --thinning->left == thinning->chosen ? thinning->period : 0;
}
