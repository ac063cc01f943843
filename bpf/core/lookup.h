/* From an address in a process to its rule. */
#pragma once

#include "bpf/core/maps.h"

INLINE const struct space_mapping *mapping_of(const struct space *space, __u32 index)
{
    return element(&space_mappings, READ_ONCE(space->first_mapping) + index);
}

/* Whether the space's `rank`th lowest mapping starts at or below the address. */
GLOBAL int starts_by(__u32 space_index, __u32 rank, __u64 address)
{
    const struct space *space = element(&spaces, space_index);
    const struct space_mapping *entry = space ? mapping_of(space, rank) : NULL;
    const struct space_mapping *mapping = entry ? mapping_of(space, entry->in_order) : NULL;
    return mapping && mapping->start <= address;
}

/* The index of the walk's mapping plus 1, or 0. */
GLOBAL int find_mapping(__u32 slot)
{
    struct walk *walk = walk_of(slot);
    const struct space *space = walk ? element(&spaces, walk->space) : NULL;
    if (!space)
        return 0;
    __u64 address = walk->at.address;
    walk->search_position = 0;
    for (__u32 stride = MAX_SPACE_MAPPINGS / 2; stride; stride /= 2) {
        __u32 rank = READ_ONCE(walk->search_position) + stride;
        if (rank < READ_ONCE(space->mapping_count) && starts_by(walk->space, rank, address))
            walk->search_position = rank;
    }
    const struct space_mapping *entry = mapping_of(space, READ_ONCE(walk->search_position));
    __u32 index = entry ? READ_ONCE(entry->in_order) : MAX_SPACE_MAPPINGS;
    const struct space_mapping *mapping =
        index < READ_ONCE(space->mapping_count) ? mapping_of(space, index) : NULL;
    return mapping && address - mapping->start < mapping->end - mapping->start ? index + 1 : 0;
}

INLINE __u32 read_row(__u32 first_word, __u32 index)
{
    const __u64 *word = element(&row_pool, first_word + 1 + index / 2);
    return word ? READ_ONCE(*word) >> (index % 2 * 32) : 0;
}

/* The index of the rule for an ELF address in a file. */
GLOBAL int search_rows(__u32 slot, __u64 file, __u64 address)
{
    struct walk *walk = walk_of(slot);
    __u64 key = CHUNK_KEY(file, address);
    const struct chunk *found = bpf_map_lookup_elem(&chunks, &key);
    if (!walk || !found)
        return RULE_MISSING;
    __u32 first_word = READ_ONCE(found->first_word);
    __u32 row_count = READ_ONCE(found->row_count);
    const __u64 *stored_key = element(&row_pool, first_word);
    if (!stored_key || READ_ONCE(*stored_key) != key)
        return RULE_MISSING;

    walk->search_position = 0;
    for (__u32 stride = CHUNK_SIZE / 2; stride; stride /= 2) {
        __u32 probe = READ_ONCE(walk->search_position) + stride;
        if (probe < row_count && ROW_OFFSET(read_row(first_word, probe)) <= address % CHUNK_SIZE)
            walk->search_position = probe;
    }
    __u32 rule = ROW_RULE(read_row(first_word, READ_ONCE(walk->search_position)));
    return READ_ONCE(*stored_key) == key && READ_ONCE(found->row_count) == row_count ? rule
                                                                                     : RULE_MISSING;
}

/* The low bits of the cache entry for the walk's address, or 0 if the tables do not reach it. */
GLOBAL int look_up_uncached(__u32 slot)
{
    struct walk *walk = walk_of(slot);
    const struct space *space = walk ? element(&spaces, walk->space) : NULL;
    if (!space)
        return 0;
    __u32 index = find_mapping(slot) - 1;
    const struct space_mapping *mapping =
        index < MAX_SPACE_MAPPINGS ? mapping_of(space, index) : NULL;
    if (!mapping)
        return 0;
    __u32 rule = mapping->rule ? mapping->rule : RULE_FRAME_POINTER;
    if (mapping->file != NO_FILE)
        rule = search_rows(slot, mapping->file, walk->at.address - mapping->bias);
    /* Rules for undescribed code may yet come, from a debug file. */
    return rule == RULE_MISSING || rule == RULE_UNDESCRIBED
               ? 0
               : CACHE_ENTRY(0ULL, index, rule % MAX_RULES);
}

/*
 * User space hears late of a library that was swapped for another at the same address. A page that
 * is not in memory, as after a fork, proves nothing; user space checks every frame in any case.
 */
GLOBAL int is_still_mapped(__u32 space_index, __u64 index)
{
    const struct space *space = element(&spaces, space_index);
    const struct space_mapping *mapping = space ? mapping_of(space, index) : NULL;
    if (!mapping)
        return 0;
    __u64 signature;
    return !mapping->signature_address ||
           bpf_probe_read_user(&signature, sizeof(signature), (void *)mapping->signature_address) <
               0 ||
           signature == mapping->signature;
}

/* A frame pointer may be an outer function's, so user space vets where it leads into a file. */
GLOBAL int is_approved(__u64 version, __u64 address)
{
    __u64 hash = cache_hash(APPROVALS(version), address);
    const __u64 *cached = element(&rule_cache, hash & settings.cache_mask);
    return cached && !((*cached ^ hash) >> CACHE_TAG_SHIFT);
}

INLINE const struct rule *find_rule(__u32 slot, struct walk *walk)
{
    __u64 hash = cache_hash(walk->sample.space_version, walk->at.address);
    __u64 *cached = element(&rule_cache, hash & settings.cache_mask);
    if (!cached)
        return NULL;
    __u64 entry = READ_ONCE(*cached);
    if ((entry ^ hash) >> CACHE_TAG_SHIFT) {
        __u32 found = look_up_uncached(slot);
        if (!found)
            return NULL;
        entry = CACHE_ENTRY(hash, 0, found);
        *cached = entry;
    }
    __u64 mapping = (entry >> CACHE_MAPPING_SHIFT) % MAX_SPACE_MAPPINGS;
    __u64 *checked = &walk->checked_mappings[mapping / 64];
    if (!(*checked >> mapping % 64 & 1)) {
        if (!is_still_mapped(walk->space, mapping))
            return NULL;
        *checked |= 1ULL << mapping % 64;
    }
    return element(&rules, entry % MAX_RULES);
}
