/*
 * Samples a native allocator's calls, and reports when a block that was sampled is freed.
 *
 * A call's size and stack are known at its entry, and its block at one of its exits. An exit
 * belongs to the entry that had the same stack pointer. What an allocator allocates on its way, as
 * when malloc calls mmap, is not counted again.
 */
#pragma once

#include "bpf/core/calls.h"
#include "bpf/core/probes.h"
#include "bpf/sources/malloc/choice.h"
#include "bpf/sources/malloc/records.h"

/* A call that seems to make more than this was left by an exception, or by longjmp. */
#define MOST_NESTED_CALLS 8
#define LARGEST_BLOCK (1ULL << 48)
#define MAP_FIXED 0x10
#define MAP_ANONYMOUS 0x20
#define MAP_FAILED (~0ULL)

/* A thread's call that has not returned yet. */
struct allocating_call {
    __u64 sp; /* or 0 if there is none */
    __u64 caller;
    __u64 size;
    __u64 place_of_result;
    __u32 count; /* 0 if it is not sampled */
    __u16 role;
    __u16 nested_calls;
    struct saved_registers at_entry;
};

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, MALLOC_MOST_THREADS);
    __type(key, __u32);
    __type(value, struct allocating_call);
} malloc_calls SEC(".maps");

HASH(malloc_live, struct malloc_block, __u32);

INLINE struct allocating_call *current_call(void)
{
    __u32 thread = bpf_get_current_pid_tgid();
    return bpf_map_lookup_elem(&malloc_calls, &thread);
}

GLOBAL int make_room_for_call(__u32 thread)
{
    struct allocating_call none = {};
    return bpf_map_update_elem(&malloc_calls, &thread, &none, BPF_NOEXIST);
}

INLINE void count_live(__s64 change)
{
    __s64 *live = element(&malloc_live_count, 0);
    if (live)
        __sync_fetch_and_add(live, change);
}

INLINE void count_unfollowed(void)
{
    struct counters *counted = element(&counters, slot_on_this_cpu(TRIGGER_malloc));
    if (counted)
        __sync_fetch_and_add(&counted->unfollowed_blocks, 1);
}

/* `size` is 0 for a block, and else that of a range of addresses. */
GLOBAL int release_memory(__u64 address, __u64 size)
{
    struct release_record record = {
        {RECORD_OF_SOURCE, 0, 0}, {bpf_get_current_pid_tgid() >> 32, address}, size};
    if (!size) {
        /* Nearly always it is not there, and looking takes no lock. */
        if (!bpf_map_lookup_elem(&malloc_live, &record.block) ||
            bpf_map_delete_elem(&malloc_live, &record.block) < 0)
            return 0;
        count_live(-1);
    }
    record.header.time = clock_now();
    if (bpf_ringbuf_output(&records, &record, sizeof(record),
                           is_ring_filling() ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP) < 0)
        count_unfollowed();
    return 0;
}

/* Before the call, since after it another thread could be given the same address. */
INLINE void release_argument(const struct saved_registers *saved, __u32 role)
{
    __u64 address = call_argument(saved, 0);
    __u64 size = call_argument(saved, 1);
    int replaces = (role & ROLE_MMAP) && (call_argument(saved, 3) & MAP_FIXED);
    if (address && (role & (ROLE_FREE | ROLE_REALLOC)))
        release_memory(address, 0);
    else if (size && (replaces || (role & (ROLE_MUNMAP | ROLE_MREMAP))))
        release_memory(address, size);
}

/* A mapping that cannot be touched only reserves addresses. */
INLINE __u64 size_asked_for(const struct saved_registers *saved, __u32 role)
{
    __u64 first = call_argument(saved, 0);
    __u64 second = call_argument(saved, 1);
    __u64 third = call_argument(saved, 2);
    if (role & ROLE_MMAP)
        return (__u32)third && (call_argument(saved, 3) & MAP_ANONYMOUS) ? second : 0;
    return role & ROLE_MALLOC                      ? first
           : role & ROLE_CALLOC                    ? first * second
           : role & (ROLE_REALLOC | ROLE_MEMALIGN) ? second
                                                   : third;
}

INLINE void note_entry(const struct saved_registers *saved, union probe_site site)
{
    release_argument(saved, site.role);
    if (site.role & (ROLE_FREE | ROLE_MUNMAP))
        return;
    struct allocating_call *call = current_call();
    if (!call && (make_room_for_call(bpf_get_current_pid_tgid()) < 0 || !(call = current_call())))
        return;
    __u64 sp = saved->sp + site.stack_offset;
    if (sp < call->sp && may_be_in_call(call->sp, call->caller) &&
        ++call->nested_calls <= MOST_NESTED_CALLS)
        return;
    /* With the same stack pointer, one allocator has ended in a jump to another. */
    if (call->sp && call->sp != sp && call->count)
        count_unfollowed();
    __u64 size = size_asked_for(saved, site.role);
    call->sp = sp;
    call->caller = return_address(saved, sp);
    call->nested_calls = 0;
    call->count = size && size < LARGEST_BLOCK ? choose_allocation(size, call->caller, sp) : 0;
    if (!call->count)
        return;
    call->size = size;
    call->role = site.role;
    call->place_of_result = call_argument(saved, 0);
    bpf_probe_read_kernel(&call->at_entry, sizeof(call->at_entry), saved);
}

/* Returns a slot whose sample lacks only its stack, or -1. */
GLOBAL int begin_allocation_sample(__u64 result)
{
    const struct allocating_call *call = current_call();
    if (!call)
        return -1;
    if (call->role & ROLE_POSIX_MEMALIGN)
        result = (__u32)result ? 0 : user_word(call->place_of_result);
    struct walk *walk =
        result && result != MAP_FAILED ? begin_claimed_sample(TRIGGER_malloc) : NULL;
    if (!walk)
        return -1;
    struct malloc_block block = {bpf_get_current_pid_tgid() >> 32, result};
    int is_mapping = (call->role & (ROLE_MMAP | ROLE_MREMAP)) != 0;
    int is_followed = is_mapping || bpf_map_update_elem(&malloc_live, &block, &call->count, 0) == 0;
    if (!is_followed)
        count_unfollowed();
    else if (!is_mapping)
        count_live(1);
    walk->sample.details.malloc =
        (struct malloc_details){block, call->size, call->count, is_mapping, is_followed};
    /* The callers' frames are still as they were then. */
    bpf_probe_read_kernel(&walk->saved, sizeof(walk->saved), &call->at_entry);
    return walk->sample.header.slot;
}

INLINE void note_exit(const struct saved_registers *saved, union probe_site site)
{
    struct allocating_call *call = current_call();
    if (!call || call->sp != saved->sp + site.stack_offset || !is_on_way_out(saved, site))
        return;
    call->sp = 0;
    int slot = call->count ? begin_allocation_sample(coming_result(saved, site)) : -1;
    struct walk *walk = slot < 0 ? NULL : walk_of(slot);
    if (walk)
        finish_claimed_sample(walk, 1);
}

SEC("uprobe")
int malloc_on_probe(struct saved_registers *context)
{
    if (!is_current_load())
        return 0;
    union probe_site site = note_probe_hit(context, TRIGGER_malloc);
    if (site.role == ROLE_EXIT)
        note_exit(context, site);
    else if (site.role)
        note_entry(context, site);
    return 0;
}
