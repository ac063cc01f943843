/*
 * Copies parts of one profile into another, each part once, and only when it is asked for. Merging,
 * filtering and grouping are all built on it, so a result holds nothing that no sample uses.
 */
#pragma once

#include "profile/profile.h"

struct profile_copier {
    struct profile *to;
    const struct profile *from;
    /* For each ID of `from`, the ID in `to` plus one, or 0 until it is copied. */
    uint32_t *strings;
    uint32_t *mappings;
    uint32_t *functions;
    uint32_t *locations;
    uint32_t *stacks;
    uint32_t *label_sets;
};

/* Copies the main binary's mapping at once, so that it stays the first. */
void copier_init(struct profile_copier *copier, struct profile *to, const struct profile *from);
void copier_deinit(struct profile_copier *copier);

/* Sample types, period, time and comments, into a profile that has none yet. */
void copy_header(struct profile_copier *copier);
uint32_t copy_string(struct profile_copier *copier, uint32_t id);
uint32_t copy_mapping(struct profile_copier *copier, uint32_t id);
uint32_t copy_location(struct profile_copier *copier, uint32_t id);
uint32_t copy_stack(struct profile_copier *copier, uint32_t id);
uint32_t copy_labels(struct profile_copier *copier, uint32_t id);
/* Copies what the sample refers to, and returns it in `to`'s terms without adding it. */
struct profile_sample copy_sample(struct profile_copier *copier, uint32_t id);
