/*
 * Samples perf's counters, tracepoints, and calls of a function.
 *
 * Before Linux 5.15 a program cannot tell which counter or tracepoint it runs for, so there is one
 * of each kind for each event. Only those in use are loaded.
 */
#pragma once

#include "bpf/core/probes.h"
#include "bpf/core/thinning.h"
#include "bpf/sources/clock/programs.h"

#define MULTIPLEXING_MEMORY 1000000000ULL /* nanoseconds */
#define SCALE_SHIFT 12
#define LONGEST_BLOCK (1 << 20)

struct bpf_perf_event_value {
    __u64 counter;
    __u64 enabled;
    __u64 running;
};

/* One event on one CPU. */
struct event_state {
    struct epoch_clock clock;
    struct thinning thinning;
    __u64 divider; /* with which the thinning was last set */
    struct bpf_perf_event_value last;
    __u64 generation;
    __u64 recently_enabled;
    __u64 recently_running;
    __u64 padding[2];
};

SHARED_ARRAY(events_states, struct event_state);
SHARED_ARRAY(events_seen, __u64); /* in the targets, so that user space can tell their rate */

INLINE __u32 index_of_event(__u32 event)
{
    return bpf_get_smp_processor_id() * MAX_EVENTS + event;
}

/* For an event that BPF sees once in `divider` times. Returns how many it stands for, or 0. */
GLOBAL int weigh_occurrence(__u32 event, __u32 divider)
{
    __u64 *seen = element(&events_seen, index_of_event(event));
    struct event_state *state = element(&events_states, index_of_event(event));
    __u32 period = settings.triggers.events.period;
    if (!seen || !state || !is_target_here(slot_on_this_cpu(TRIGGER_events)))
        return 0;
    *seen += divider;
    /* Blocks that were cut for another divider would be far too long, or too short. */
    if (state->divider != divider && divider) {
        struct tally *events = &state->thinning.events;
        events->current = events->current * state->divider / divider;
        events->previous = events->previous * state->divider / divider;
        state->thinning.left = 0;
        state->divider = divider;
    }
    __u64 allowance = period ? 0 : allowance_of(TRIGGER_events, settings.triggers.events.rate);
    return divider * thin(&state->thinning, current_epoch(&state->clock), allowance,
                          period ? period : LONGEST_BLOCK);
}

/*
 * For a counter that overflows: what it has counted since the last time, whoever ran then. Where
 * events take turns on the hardware, that is scaled up by how little of late this one has had.
 */
INLINE __u64 weigh_overflow(struct bpf_perf_event_data *context, __u32 event)
{
    struct event_state *state = element(&events_states, index_of_event(event));
    struct bpf_perf_event_value now = {};
    if (!state || bpf_perf_prog_read_value(context, &now, sizeof(now)) < 0)
        return 0;
    /* Each load of the programs has new counters, and so has a CPU that comes back. */
    if (state->generation != settings.generation || now.enabled < state->last.enabled)
        state->last = (struct bpf_perf_event_value){};
    state->generation = settings.generation;
    if (state->recently_enabled > MULTIPLEXING_MEMORY) {
        state->recently_enabled /= 2;
        state->recently_running /= 2;
    }
    state->recently_enabled += now.enabled - state->last.enabled;
    state->recently_running += now.running - state->last.running;
    __u64 counted = now.counter - state->last.counter;
    state->last = now;
    if (state->recently_running >= state->recently_enabled || !state->recently_running)
        return counted;
    __u64 scale = (state->recently_enabled << SCALE_SHIFT) / state->recently_running;
    return (counted * scale + (1 << (SCALE_SHIFT - 1))) >> SCALE_SHIFT;
}

INLINE struct walk *begin_event_sample(__u32 event, __u64 weight)
{
    struct walk *walk = weight ? begin_claimed_sample(TRIGGER_events) : NULL;
    if (walk)
        walk->sample.details.events = (struct events_details){weight, event};
    return walk;
}

INLINE void take_kernel_stack(void *context, struct walk *walk, __u32 event)
{
    if (settings.wants_kernel_stack &&
        !(settings.triggers.events.without_kernel_stack >> event & 1))
        identify_kernel_stack(
            walk->sample.header.slot,
            bpf_get_stack(context, walk->frames, MAX_KERNEL_FRAMES * sizeof(__u64), 0));
}

/*
 * These two return a slot whose sample lacks only its user stack, or -1. The walk is left to the
 * caller because it needs every level of nesting that the kernel allows.
 */
static __noinline int begin_counter_sample(struct bpf_perf_event_data *context, __u32 event)
{
    int is_paced = settings.triggers.events.paced_by_kernel >> event & 1;
    struct walk *walk = begin_event_sample(
        event, is_paced ? weigh_overflow(context, event)
                        : (__u32)weigh_occurrence(event, context->sample_period));
    if (!walk)
        return -1;
    copy_context_registers(context, walk);
    int is_in_kernel = !is_user_mode(&walk->saved);
    int is_idle = is_paced && !walk->sample.pid && is_on_task_stack(walk->task, walk->saved.sp);
    if (is_idle || (!is_in_kernel && !settings.wants_user_stack)) {
        release_slot(walk->sample.header.slot);
        return -1;
    }
    walk->sample.is_kernel_leaf_exact = is_in_kernel;
    if (is_in_kernel)
        take_kernel_stack(context, walk, event);
    walk->sample.outcome =
        !is_in_kernel || read_user_registers(walk, current_user_registers(walk->task))
            ? WALK_GOES_ON
            : WALK_NO_USER_STACK;
    return walk->sample.header.slot;
}

static __noinline int begin_tracepoint_sample(void *context, __u32 event)
{
    struct walk *walk = begin_event_sample(event, (__u32)weigh_occurrence(event, 1));
    if (!walk)
        return -1;
    take_kernel_stack(context, walk, event);
    walk->sample.outcome = read_user_registers(walk, current_user_registers(walk->task))
                               ? WALK_GOES_ON
                               : WALK_NO_USER_STACK;
    return walk->sample.header.slot;
}

INLINE void finish_event_sample(int slot)
{
    struct walk *walk = slot < 0 ? NULL : walk_of(slot);
    if (walk)
        finish_claimed_sample(walk,
                              settings.wants_user_stack && walk->sample.outcome == WALK_GOES_ON);
}

/* A tracepoint's program must return 1, or it would hide the event from every other tool. */
#define EVENT_PROGRAMS(event)                                             \
    SEC("perf_event")                                                     \
    int events_on_counter_##event(struct bpf_perf_event_data *context)    \
    {                                                                     \
        if (is_current_load())                                            \
            finish_event_sample(begin_counter_sample(context, event));    \
        return 0;                                                         \
    }                                                                     \
    SEC("tracepoint")                                                     \
    int events_on_tracepoint_##event(void *context)                       \
    {                                                                     \
        if (is_current_load())                                            \
            finish_event_sample(begin_tracepoint_sample(context, event)); \
        return 1;                                                         \
    }

EVENT_PROGRAMS(0)
EVENT_PROGRAMS(1)
EVENT_PROGRAMS(2)
EVENT_PROGRAMS(3)
EVENT_PROGRAMS(4)
EVENT_PROGRAMS(5)
EVENT_PROGRAMS(6)
EVENT_PROGRAMS(7)

GLOBAL int begin_call_sample(__u32 event, __u64 registers)
{
    struct walk *walk = begin_event_sample(event, (__u32)weigh_occurrence(event, 1));
    if (!walk)
        return -1;
    bpf_probe_read_kernel(&walk->saved, sizeof(walk->saved), (void *)registers);
    walk->sample.outcome = WALK_GOES_ON;
    return walk->sample.header.slot;
}

/* A site's role has a bit for each event, since one function can have several names. */
SEC("uprobe")
int events_on_call(void *context)
{
    if (!is_current_load())
        return 0;
    __u32 events = note_probe_hit(context, TRIGGER_events).role;
    __u64 registers = address_of_context(context);
#pragma nounroll
    for (__u32 event = 0; event < MAX_EVENTS; event++)
        if (events >> event & 1)
            finish_event_sample(begin_call_sample(event, registers));
    return 0;
}
