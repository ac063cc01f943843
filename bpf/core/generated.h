/* What the step of a runtime that generates code has to work with. */
#pragma once

#include "bpf/core/step.h"

#define MAX_REMEMBERED ((1U << CACHE_TAG_SHIFT) - 1)

INLINE void push_generated_frame(struct walk *walk, enum runtime_id runtime,
                                 const struct generated_frame *described)
{
    __u64 index = walk->first_user_frame + walk->depth;
    struct generated_frame frame = {GENERATED_TAG(runtime) | GENERATED_PLACE(described->place),
                                    described->identity, described->position};
    walk->stack_hash = mix(walk->stack_hash, mix(mix(frame.place, frame.identity), frame.position));
    walk->depth += GENERATED_FRAME_WORDS;
    OPAQUE(index);
    if (index <= sizeof(walk->frames) / sizeof(walk->frames[0]) - GENERATED_FRAME_WORDS)
        *(struct generated_frame *)&walk->frames[index] = frame;
    walk->has_generated_frames = 1;
}

/* NULL only in name, since the walk has a space. */
INLINE const struct runtime_processes *processes_of(const struct walk *walk)
{
    const struct space *space = walk ? element(&spaces, walk->space) : NULL;
    return space ? &space->runtimes : NULL;
}

/* The rule cache keeps small numbers for a runtime too, each for a while. Keys must look random. */
INLINE void remember(const struct walk *walk, __u64 key, __u32 number)
{
    __u64 hash = cache_hash(walk->sample.space_version, key);
    __u64 *cached = element(&rule_cache, hash & settings.cache_mask);
    if (cached && number <= MAX_REMEMBERED)
        *cached = CACHE_ENTRY(hash, 0, number);
}

/* 0 if nothing is remembered. */
INLINE __u32 recall(const struct walk *walk, __u64 key)
{
    __u64 hash = cache_hash(walk->sample.space_version, key);
    const __u64 *cached = element(&rule_cache, hash & settings.cache_mask);
    __u64 entry = cached ? READ_ONCE(*cached) : 0;
    return (entry ^ hash) >> CACHE_TAG_SHIFT ? 0 : entry & MAX_REMEMBERED;
}

/* The rule that the general walker taught under this key, or NULL. */
INLINE const struct rule *taught_rule(const struct walk *walk, __u64 key)
{
    __u32 index = recall(walk, key);
    return index ? element(&rules, index) : NULL;
}

/* Has the general walker start over, and soon: generated code may not last. */
INLINE int give_up_in_generated_code(struct walk *walk)
{
    walk->has_generated_frames = 1;
    return give_to_general_walker(walk);
}
