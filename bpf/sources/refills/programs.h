/*
 * Samples the moments at which Go's allocator takes a span, or the pages for a large object. It
 * then tells the collector how many bytes it can hand out, and the allocation that ran out of room
 * stands for all of them.
 */
#pragma once

#include "bpf/core/probes.h"
#include "bpf/core/thinning.h"

/* Large objects are thinned apart, so that a rare one is never left out. */
struct refills_state {
    struct epoch_clock clock;
    struct thinning small;
    struct thinning large;
};

SHARED_ARRAY(refills_states, struct refills_state);

/* Go passes it in the register after the receiver's. */
INLINE __s64 bytes_taken(const struct saved_registers *saved)
{
#ifdef MACHINE_X86_64
    return saved->bx;
#else
    return saved->x[1];
#endif
}

/* Returns a slot whose sample lacks only its stack, or -1. */
GLOBAL int begin_refill_sample(__u32 role, __u64 registers)
{
    struct refills_state *state = element(&refills_states, bpf_get_smp_processor_id());
    if (!state || !is_target_here(slot_on_this_cpu(TRIGGER_refills)))
        return -1;
    __u32 count = thin(role == REFILLS_ROLE_LARGE ? &state->large : &state->small,
                       current_epoch(&state->clock),
                       allowance_of(TRIGGER_refills, settings.triggers.refills.rate), ~0U);
    struct walk *walk = count ? begin_claimed_sample(TRIGGER_refills) : NULL;
    if (!walk)
        return -1;
    bpf_probe_read_kernel(&walk->saved, sizeof(walk->saved), (void *)registers);
    __u8 span_class = 0;
    if (role != REFILLS_ROLE_LARGE)
        bpf_probe_read_user(&span_class, sizeof(span_class), (void *)(walk->saved.sp + role));
    walk->sample.details.refills =
        (struct refills_details){bytes_taken(&walk->saved), count, span_class};
    return walk->sample.header.slot;
}

SEC("uprobe")
int refills_on_probe(void *context)
{
    if (!is_current_load())
        return 0;
    __u32 role = note_probe_hit(context, TRIGGER_refills).role;
    int slot = role ? begin_refill_sample(role, address_of_context(context)) : -1;
    struct walk *walk = slot < 0 ? NULL : walk_of(slot);
    if (walk)
        finish_claimed_sample(walk, 1);
    return 0;
}
