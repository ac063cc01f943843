/*
 * Maps, and the state of the sample in progress.
 *
 * Linux 5.10 passes only numbers to a global function and verifies every path through a loop. So
 * the state lives in a map, each function finds it by its slot, and a loop's body is a function.
 */
#pragma once

#include "records.h"
#include "tables.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

/* Verified once, however often it is called. */
#define GLOBAL __attribute__((noinline))
#define INLINE static __always_inline
#define READ_ONCE(place) (*(const volatile __typeof__(place) *)&(place))
/* Hides a value from the compiler, so that a bounds check stays where the verifier can see it. */
#define OPAQUE(value) asm volatile("" : "+r"(value))

#define WINDOW_SIZE 2048

struct walk {
    union {
        EACH_TRIGGER(SCRATCH_MEMBER)
    } trigger;
    struct task_struct *task;
    struct walk_position at; /* only SP, FP and the link register are kept up past the leaf */
    __u32 space;
    __u32 depth;
    __u32 frames_left; /* counted only where a runtime's step may take several */
    __u32 first_user_frame;
    __u32 search_position;
    __u64 stack_hash;
    /* A bit for each mapping whose signature was compared. */
    __u64 checked_mappings[MAX_SPACE_MAPPINGS / 64];
    __u32 needs_approval; /* the frame was reached by a frame pointer */
    __u32 has_generated_frames;
    __u32 needs_leaf_registers;
    __u32 settled_depth; /* see settle_frames */
    __u64 has_changed_stack;
    __u32 absent_pages;
    __u64 copy_next;
    __u64 copy_end;
    __u64 signal_context;
    __u64 window_address;
    __u64 window_size;
    /* For the parts of a runtime's step to hand to each other. */
    struct rule planned_rule;
    struct generated_frame planned_frame;
    struct saved_registers saved;
    struct {
        EACH_STACK_RUNTIME(SCRATCH_MEMBER)
    } runtimes;
    __u64 window[WINDOW_SIZE / sizeof(__u64)];

    struct sample_record sample;
    __u64 frames[MAX_KERNEL_FRAMES + MAX_USER_WORDS + 1];
    struct miss_record miss;
    struct bytes_record attachment;
    __u8 attachment_bytes[COPY_PAGE_SIZE];
};

const volatile struct settings settings = {};

#ifndef HAS_RUNTIME_CODE
#define HAS_RUNTIME_CODE 1
#endif
#define LOADED_RUNTIMES (HAS_RUNTIME_CODE ? settings.runtimes : 0)

/* User space changes it to have every stack sent afresh. */
__u64 stack_epoch;
/* User space changes it to go over to programs with more runtimes in one step, or to 0 to end. */
__u32 current_generation;
/* User space sets it while it looks at the ring every few milliseconds. */
__u32 is_polled;

/* User space sets the number of entries of each. */
#define SHARED_ARRAY(name, value_type)     \
    struct {                               \
        __uint(type, BPF_MAP_TYPE_ARRAY);  \
        __uint(map_flags, BPF_F_MMAPABLE); \
        __uint(max_entries, 1);            \
        __type(key, __u32);                \
        __type(value, value_type);         \
    } name SEC(".maps")

#define HASH(name, key_type, value_type) \
    struct {                             \
        __uint(type, BPF_MAP_TYPE_HASH); \
        __uint(max_entries, 1);          \
        __type(key, key_type);           \
        __type(value, value_type);       \
    } name SEC(".maps")

SHARED_ARRAY(walks, struct walk);
SHARED_ARRAY(counters, struct counters);
SHARED_ARRAY(target_ids, __u64); /* a bit for each PID or TID */
SHARED_ARRAY(spaces, struct space);
SHARED_ARRAY(space_mappings, struct space_mapping);
SHARED_ARRAY(row_pool, __u64);
SHARED_ARRAY(rules, struct rule);
SHARED_ARRAY(rule_cache, __u64);
SHARED_ARRAY(sent_stacks, __u64); /* by the ID's low bits; a collision only costs a resend */
HASH(space_by_pid, __u32, __u32);
HASH(chunks, __u64, struct chunk);

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 4096);
} records SEC(".maps");

/* CLOCK_MONOTONIC as the profiler sees it. */
INLINE __u64 clock_now(void)
{
    return bpf_ktime_get_ns() + settings.clock_offset;
}

INLINE void *element(void *array, __u32 index)
{
    return bpf_map_lookup_elem(array, &index);
}

INLINE struct walk *walk_of(__u32 slot)
{
    return element(&walks, slot);
}

/* Whether user space has what the ID stands for, such as a stack's frames. */
INLINE int was_sent(__u64 id)
{
    const __u64 *sent = element(&sent_stacks, id & settings.sent_mask);
    return sent && *sent == id;
}

INLINE void mark_sent(__u64 id)
{
    __u64 *sent = element(&sent_stacks, id & settings.sent_mask);
    if (sent && id)
        *sent = id;
}

/* Every program of a trigger asks this first. */
INLINE int is_current_load(void)
{
    return settings.generation == READ_ONCE(current_generation);
}

INLINE __u32 slot_on_cpu(enum trigger_id trigger, __u32 cpu)
{
    return cpu * settings.slots_per_cpu + settings.slot_of_trigger[trigger];
}

INLINE __u32 slot_on_this_cpu(enum trigger_id trigger)
{
    return slot_on_cpu(trigger, bpf_get_smp_processor_id());
}
