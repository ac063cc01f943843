/*
 * Which allocations to sample.
 *
 * Each gets at least the chance that its size gives it among all the bytes that its CPU allocates.
 * By that alone, a slow leak beside heavy churn would hardly be sampled. So allocations are also
 * sorted into groups, by caller, depth of stack and size, and each group gets an equal share of
 * the samples. A group is thinned by itself, which keeps its total nearly exact.
 */
#pragma once

#include "bpf/core/thinning.h"

#define MALLOC_SET_BITS 8
#define MALLOC_GROUPS_IN_SET 4
/* The rate halves so many times on the way to a full table of live blocks, so that it never is. */
#define MALLOC_HALVINGS 16

struct malloc_group {
    __u64 key;
    struct thinning thinning;
};

struct malloc_choices {
    struct epoch_clock clock;
    struct tally bytes;
    struct tally busy_groups;
    struct malloc_group sets[1 << MALLOC_SET_BITS][MALLOC_GROUPS_IN_SET];
};

SHARED_ARRAY(malloc_choices, struct malloc_choices); /* for each CPU */
SHARED_ARRAY(malloc_live_count, __s64);

INLINE __u64 round_up_to_power_of_two(__u64 size)
{
    size--;
#pragma unroll
    for (int shift = 1; shift < 64; shift *= 2)
        size |= size >> shift;
    return size + 1;
}

INLINE __u64 malloc_allowance(void)
{
    const __s64 *live = element(&malloc_live_count, 0);
    __u64 halvings = live && *live > 0 ? (__u64)*live / (MALLOC_MOST_LIVE / MALLOC_HALVINGS) : 0;
    return (allowance_of(TRIGGER_malloc, settings.triggers.malloc.rate) >> (halvings & 31)) + 1;
}

/* Only where its whole set is busy does a group share another's thinning, and so its noise. */
INLINE struct thinning *find_group(struct malloc_choices *choices, __u64 key)
{
    struct malloc_group *set = choices->sets[key >> (64 - MALLOC_SET_BITS)];
#pragma unroll
    for (int i = 0; i < MALLOC_GROUPS_IN_SET; i++)
        if (set[i].key == key)
            return &set[i].thinning;
#pragma unroll
    for (int i = 0; i < MALLOC_GROUPS_IN_SET; i++) {
        if (!set[i].key || choices->clock.epoch > set[i].thinning.events.epoch + 1) {
            set[i] = (struct malloc_group){.key = key};
            return &set[i].thinning;
        }
    }
    return &set[key % MALLOC_GROUPS_IN_SET].thinning;
}

/* Returns how many allocations this one stands for, or 0. */
GLOBAL int choose_allocation(__u64 size, __u64 caller, __u64 sp)
{
    struct malloc_choices *choices = element(&malloc_choices, bpf_get_smp_processor_id());
    __u64 size_class = round_up_to_power_of_two(size);
    if (!choices || !is_target_here(slot_on_this_cpu(TRIGGER_malloc)))
        return 0;
    __u64 epoch = current_epoch(&choices->clock);
    /* Threads' stacks start alike within a page. */
    struct thinning *group = find_group(choices, mix(mix(caller, sp % 4096), size_class));
    __u64 bytes_apart = settings.triggers.malloc.period;
    __u64 share = 0;
    if (!bytes_apart) {
        tally_add(&choices->bytes, epoch, size);
        tally_add(&choices->busy_groups, epoch, group->events.epoch != epoch);
        __u64 allowance = malloc_allowance();
        bytes_apart = tally_per_epoch(&choices->bytes) / allowance;
        share = allowance / (tally_per_epoch(&choices->busy_groups) ?: 1) + 1;
    }
    __u64 longest = bytes_apart / size_class;
    return thin(group, epoch, share, longest > 1 << 30 ? 1 << 30 : longest ?: 1);
}
