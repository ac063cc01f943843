/* Walks HotSpot's code cache: the interpreter, compiled methods and stubs. */
#pragma once

#include "bpf/core/generated.h"

struct hotspot_walker {
    const struct hotspot_process *vm;
    struct walk_position *at;
    struct walk *walk;
    __u32 slot;
};

INLINE __u64 hotspot_stack(struct hotspot_walker *walker, __u64 address)
{
    __u64 value;
    return read_stack(walker->slot, walker->walk, address, &value) ? value : 0;
}

INLINE __u64 hotspot_read(struct hotspot_walker *walker, __u64 address, __u32 size)
{
    __u64 value = 0;
    bpf_probe_read_user(&value, size, (void *)address);
    return value;
}

#include "bpf/runtimes/hotspot/continuations.h"

/* Enough for a blob of 500 KiB. The general walker goes further. */
#define HOTSPOT_HOPS 32
/* No segment of a code heap is smaller. */
#define HOTSPOT_SMALLEST_SEGMENT 32
/* A step that failed, and left the position as it was. */
#define HOTSPOT_LACKS_RULE (-1)

/* Starts each global function. */
#define HOTSPOT_WALKER(walker, failure)                             \
    ONLY_IF_LOADED(hotspot);                                        \
    struct walk *walk = walk_of(slot);                              \
    const struct runtime_processes *processes = processes_of(walk); \
    if (!walk || !processes)                                        \
        return failure;                                             \
    struct hotspot_walker walker = {&processes->hotspot, &walk->at, walk, slot}

INLINE void hotspot_begin(struct walk *walk, const struct hotspot_process *process)
{
    walk->runtimes.hotspot.code = process ? process->code : (struct hotspot_range){};
    walk->runtimes.hotspot.collection_count = 0;
    walk->runtimes.hotspot.last_caller = 0;
}

INLINE int hotspot_claims(const struct walk *walk, int is_generated)
{
    return hotspot_is_in(&walk->runtimes.hotspot.code, walk->at.address);
}

/* A class that is running can be unloaded only by a collection that has yet to begin. */
GLOBAL int hotspot_identity_of(__u32 slot, __u64 method)
{
    HOTSPOT_WALKER(walker, 0);
    __u64 *count = &walk->runtimes.hotspot.collection_count;
    if (!*count)
        *count = hotspot_read(&walker, walker.vm->collection_count_address, 4) + 1;
    __u64 key = mix(mix(HOTSPOT_INTERPRETED, method), *count);
    __u32 identity = recall(walk, key);
    if (!identity) {
        identity = hotspot_identify(&walker, method, 1);
        remember(walk, key, identity);
    }
    return identity;
}

/* The register of a method that is being entered may have been put to another use. */
INLINE int hotspot_push_interpreted(__u32 slot, struct walk *walk, struct hotspot_activation found)
{
    __u32 identity = found.method ? hotspot_identity_of(slot, found.method) : 0;
    if (identity)
        push_generated_frame(walk, RUNTIME_hotspot,
                             &(struct generated_frame){HOTSPOT_INTERPRETED | found.method, identity,
                                                       found.bytecode});
    return identity || !found.bytecode;
}

GLOBAL int hotspot_walk_interpreted(__u32 slot)
{
    HOTSPOT_WALKER(walker, 0);
    struct hotspot_activation found;
    return hotspot_step_interpreted(&walker, &found) && hotspot_push_interpreted(slot, walk, found);
}

GLOBAL int hotspot_read_blob(__u32 slot, __u64 block)
{
    HOTSPOT_WALKER(walker, 0);
    struct hotspot_scratch *scratch = &walk->runtimes.hotspot;
    const struct hotspot_blob_layout *layout = &walker.vm->blob;
    __u64 size = layout->block_header_size + layout->method_header_size;
    OPAQUE(size);
    return size <= HOTSPOT_MAX_HEADER &&
           bpf_probe_read_user(scratch->header, size, (void *)block) == 0 &&
           hotspot_decode_blob(layout, scratch->header, block, walk->at.address, &scratch->blob);
}

GLOBAL int hotspot_search_heap(__u32 slot, __u32 index)
{
    HOTSPOT_WALKER(walker, 0);
    const struct hotspot_heap *heap = &walker.vm->heaps[index % HOTSPOT_MAX_HEAPS];
    if (!hotspot_is_in(&heap->range, walk->at.address))
        return 0;
    walk->runtimes.hotspot.blob.block =
        hotspot_find_block(&walker, heap, walk->at.address, HOTSPOT_HOPS);
    return 1;
}

/* Where a method began is remembered. A block that has been freed since then says so. */
INLINE int hotspot_find_blob(__u32 slot, struct walk *walk)
{
    const struct hotspot_blob *blob = &walk->runtimes.hotspot.blob;
    __u64 segment = walk->at.address & ~(HOTSPOT_SMALLEST_SEGMENT - 1ULL);
    __u64 key = mix(HOTSPOT_IN_BLOB, segment);
    __u32 distance = recall(walk, key);
    if (distance && hotspot_read_blob(slot, segment - distance) && blob->is_method)
        return 1;
    __u32 heap = 0;
    while (!hotspot_search_heap(slot, heap))
        if (++heap == HOTSPOT_MAX_HEAPS)
            return 0;
    if (!hotspot_read_blob(slot, blob->block))
        return 0;
    if (blob->is_method)
        remember(walk, key, segment - blob->block);
    return 1;
}

/* Plans the step over the blob, and returns whether there is a rule for it. */
GLOBAL int hotspot_choose_rule(__u32 slot)
{
    HOTSPOT_WALKER(walker, 0);
    struct hotspot_scratch *scratch = &walk->runtimes.hotspot;
    const struct hotspot_blob *blob = &scratch->blob;
    const struct walk_position *at = &walk->at;
    int is_plain = hotspot_is_plain(at, blob);
    const struct rule *taught = NULL;
    if (!is_plain || at->is_exact)
        taught = taught_rule(walk, hotspot_rule_key_at(blob, at));
    scratch->is_rule_of_whole_blob = !taught && !is_plain;
    if (scratch->is_rule_of_whole_blob)
        taught = taught_rule(walk, hotspot_rule_key(blob, HOTSPOT_WHOLE_BLOB));
    if (!taught && !is_plain)
        return 0;
    enum hotspot_progress progress =
        is_plain ? hotspot_method_progress(&walker, blob) : HOTSPOT_FRAME_WHOLE;
    walk->planned_rule = taught ? *taught : hotspot_frame_rule(progress, blob->frame_size);
    walk->planned_frame = hotspot_blob_frame(&walker, blob, progress);
    if (!taught && at->is_exact && progress == HOTSPOT_FRAME_WHOLE)
        walk->planned_frame.position |= HOTSPOT_SIZE_IS_ASSUMED;
    return 1;
}

GLOBAL int hotspot_follow_rule(__u32 slot)
{
    HOTSPOT_WALKER(walker, 0);
    const struct hotspot_scratch *scratch = &walk->runtimes.hotspot;
    if (walk->planned_rule.kind == HOTSPOT_RULE_ADAPTER) {
        if (!hotspot_step_adapter(&walker))
            return 0;
    } else if (walk->planned_rule.kind == HOTSPOT_RULE_POPPED) {
        if (!hotspot_step_popped(&walker))
            return 0;
    } else if (walk->planned_rule.kind != RULE_OFFSETS ||
               step_by_offsets(slot, walk, &walk->planned_rule) != WALK_GOES_ON) {
        return 0;
    }
    hotspot_note_blob(&walk->at, &scratch->blob, scratch->is_rule_of_whole_blob);
    return !scratch->blob.is_method || hotspot_is_in(&scratch->code, walk->at.address);
}

GLOBAL int hotspot_has_reached_barrier(__u32 slot)
{
    HOTSPOT_WALKER(walker, 0);
    return hotspot_is_at_barrier(&walker, &walk->runtimes.hotspot.blob);
}

GLOBAL int hotspot_locate_entry(__u32 slot)
{
    HOTSPOT_WALKER(walker, 0);
    return hotspot_find_entry(&walker);
}

GLOBAL int hotspot_walk_into_chunk(__u32 slot, __u32 is_at_barrier)
{
    HOTSPOT_WALKER(walker, 0);
    if ((is_at_barrier && !hotspot_cross_barrier(&walker)) || !hotspot_enter_chunk(&walker))
        return 0;
    if (!walk->at.runtimes.hotspot.chunk)
        settle_frames(walk);
    return 1;
}

/* Returns a hotspot_thaw. A compiled frame's blob has been found. */
GLOBAL int hotspot_walk_frozen(__u32 slot, __u32 is_interpreted)
{
    HOTSPOT_WALKER(walker, HOTSPOT_FROZEN_STUCK);
    const struct hotspot_blob *blob = &walk->runtimes.hotspot.blob;
    struct hotspot_activation found = {0, 0};
    if (!is_interpreted && !blob->frame_size)
        return HOTSPOT_FROZEN_STUCK;
    if (!is_interpreted) {
        struct generated_frame frame = hotspot_blob_frame(&walker, blob, HOTSPOT_FRAME_WHOLE);
        push_generated_frame(walk, RUNTIME_hotspot, &frame);
    }
    int outcome = hotspot_step_frozen(&walker, is_interpreted ? 0 : blob->frame_size, &found);
    return hotspot_push_interpreted(slot, walk, found) ? outcome : HOTSPOT_FROZEN_STUCK;
}

INLINE int hotspot_try_frame(__u32 slot, struct walk *walk, int is_interpreted)
{
    /* A method that calls itself needs no second look. */
    __u64 *last_caller = &walk->runtimes.hotspot.last_caller;
    if (!is_interpreted && walk->at.address != *last_caller) {
        *last_caller = walk->at.address;
        if (!hotspot_find_blob(slot, walk))
            return 0;
    }
    if (walk->at.runtimes.hotspot.chunk) {
        int outcome = hotspot_walk_frozen(slot, is_interpreted);
        return outcome == HOTSPOT_CHUNK_ENDED ? hotspot_walk_into_chunk(slot, 0) : outcome;
    }
    if (is_interpreted)
        return hotspot_walk_interpreted(slot);
    if (!walk->runtimes.hotspot.blob.is_method && hotspot_has_reached_barrier(slot))
        return hotspot_locate_entry(slot) && hotspot_walk_into_chunk(slot, 1);
    if (!hotspot_choose_rule(slot))
        return HOTSPOT_LACKS_RULE;
    if (!hotspot_follow_rule(slot))
        return 0;
    if (walk->planned_frame.place)
        push_generated_frame(walk, RUNTIME_hotspot, &walk->planned_frame);
    return 1;
}

GLOBAL int hotspot_walk_any_frame(__u32 slot)
{
    HOTSPOT_WALKER(walker, WALK_MISSED);
    int result =
        hotspot_try_frame(slot, walk, hotspot_is_in(&walker.vm->interpreter, walk->at.address));
    /* Past a frame too large to copy, the general walker can only go on from here. */
    if (result == HOTSPOT_LACKS_RULE && walk->has_changed_stack)
        return WALK_MISSED;
    return result > 0 ? WALK_GOES_ON : give_up_in_generated_code(walk);
}

INLINE int hotspot_walk_frame(__u32 slot, const struct walk *walk)
{
    return hotspot_walk_any_frame(slot);
}

INLINE int hotspot_step(__u32 slot, struct walk *walk, const struct rule *rule)
{
    return give_to_general_walker(walk);
}

INLINE void hotspot_finish(__u32 slot, struct walk *walk, int is_missed)
{
}

GLOBAL int hotspot_count_full_collections(__u32 slot)
{
    HOTSPOT_WALKER(walker, 0);
    walk->miss.position.runtimes.hotspot.full_collections = hotspot_full_collections(&walker) + 1;
    return 0;
}

/* The general walker reads methods later, and must know whether any can have been unloaded. */
INLINE __u64 hotspot_copy_stacks(__u32 slot, struct walk *walk, __u64 sp)
{
    if (is_runtime_loaded(RUNTIME_hotspot) && walk->runtimes.hotspot.code.size)
        hotspot_count_full_collections(slot);
    return 0;
}
