/*
 * The heap profile that Go's runtime keeps: a bucket for each stack and size that it has sampled.
 * Buckets are never freed, and their counts only grow.
 */
#pragma once

#include "runtimes/go/outside/stacks.h"

struct go_counts {
    uint64_t allocations; /* up to this moment */
    /* As of the last collection, which is what Go's own profile shows. */
    uint64_t settled_allocations;
    uint64_t settled_frees;
};

struct go_heap_bucket {
    uint64_t address;
    uint64_t size;
    uint32_t stack; /* in `stacks` */
    struct go_counts counts;
    struct go_counts reported; /* for the caller */
};

struct go_heap_profile {
    VECTOR(struct go_heap_bucket) buckets; /* oldest first */
    struct interner stacks;                /* as the runtime has them */
    int64_t rate;                          /* 0 if sampling is off */
    unsigned cycle_words; /* how many counts a bucket has for a cycle; 0 until that is known */
};

void go_heap_profile_deinit(struct go_heap_profile *profile);

/* Brings it up to date. On failure the counts stay as they were. */
int go_heap_profile_read(struct go_heap_profile *profile, struct go_program *process,
                         struct error *error);

/* The stack of a bucket, without the runtime's frames at its leaf. */
void go_heap_profile_stack(const struct go_heap_profile *profile, struct go_program *process,
                           const struct go_heap_bucket *bucket, struct go_stack *stack);
