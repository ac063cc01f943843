/* For programs that run at a probe in a target's code. user/capture/probes places them. */
#pragma once

#include "bpf/core/sample.h"
#include "bpf/core/targets.h"
#include "probe_site.h"

struct trace_uprobe {
    char *filename;
    unsigned long offset;
} __attribute__((preserve_access_index));

struct uprobe_dispatch_data {
    struct trace_uprobe *tu;
} __attribute__((preserve_access_index));

HASH(probe_sites, struct probe_site_key, __u64);

/* While a probe's program runs, the kernel keeps a pointer to the probe in the task. */
INLINE __u64 look_up_cookie(void)
{
    struct task_struct *task = (void *)bpf_get_current_task();
    struct uprobe_dispatch_data *dispatch = (void *)BPF_CORE_READ(task, utask, vaddr);
    struct trace_uprobe *probe = BPF_CORE_READ(dispatch, tu);
    struct probe_site_key key = {BPF_CORE_READ(probe, offset), {}};
    bpf_probe_read_kernel_str(key.descriptor, sizeof(key.descriptor),
                              BPF_CORE_READ(probe, filename) + sizeof(PROBE_PATH_PREFIX) - 1);
    const __u64 *cookie = bpf_map_lookup_elem(&probe_sites, &key);
    return cookie ? *cookie : 0;
}

/* Counts the hit too. Call it once, after is_current_load(). */
INLINE union probe_site note_probe_hit(void *context, enum trigger_id trigger)
{
    union probe_site site = {settings.has_probe_links ? bpf_get_attach_cookie(context)
                                                      : look_up_cookie()};
    struct counters *counted = element(&counters, slot_on_this_cpu(trigger));
    if (counted)
        __sync_fetch_and_add(site.is_stepped ? &counted->stepped_hits : &counted->emulated_hits, 1);
    return site;
}

/* The context holds the registers. Only as a plain number can it be passed to a global function. */
INLINE __u64 address_of_context(void *context)
{
    __u64 address = 0;
    bpf_probe_read_kernel(&address, sizeof(address), &context);
    return address;
}

/* Whether the current task is a target, and runs on a chosen CPU. It needs no slot. */
GLOBAL int is_target_here(__u32 trigger_slot)
{
    const struct counters *counted = element(&counters, trigger_slot);
    if (!may_be_target() || !counted || counted->is_left_out)
        return 0;
    if (!settings.pid_namespace && !settings.cgroup_count && !settings.name_count &&
        !settings.user_count && !settings.has_refusals)
        return 1;
    struct sample_record who;
    return identify_current_target((struct task_struct *)bpf_get_current_task(), &who);
}

/*
 * A probe's program can be preempted by another on its CPU, so its trigger has PROBE_SLOTS there.
 * Returns one of them, or -1, and then the sample counts as lost. Linux 5.10 can only add.
 */
GLOBAL int claim_slot(__u32 first_slot)
{
    for (__u32 i = 0; i < PROBE_SLOTS; i++) {
        struct counters *counted = element(&counters, first_slot + i);
        if (!counted)
            return -1;
        __sync_fetch_and_add(&counted->claims, 1);
        if (READ_ONCE(counted->claims) == 1)
            return first_slot + i;
        __sync_fetch_and_add(&counted->claims, -1);
    }
    struct counters *counted = element(&counters, first_slot);
    if (counted) {
        __sync_fetch_and_add(&counted->taken, 1);
        __sync_fetch_and_add(&counted->lost, 1);
    }
    return -1;
}

INLINE void release_slot(__u32 slot)
{
    struct counters *counted = element(&counters, slot);
    if (counted)
        __sync_fetch_and_add(&counted->claims, -1);
}

/* Begins a sample of the current task in a slot of its own. NULL if there is to be none. */
INLINE struct walk *begin_claimed_sample(enum trigger_id trigger)
{
    int slot = claim_slot(slot_on_this_cpu(trigger));
    struct task_struct *task = (struct task_struct *)bpf_get_current_task();
    struct walk *walk = slot < 0 ? NULL : walk_of(slot);
    if (!walk)
        return NULL;
    if (!identify_current_target(task, &walk->sample)) {
        release_slot(slot);
        return NULL;
    }
    begin_sample(walk, trigger, slot, task, clock_now());
    return walk;
}

/* The user stack is walked from `saved`. */
INLINE void finish_claimed_sample(struct walk *walk, int has_user_stack)
{
    __u32 slot = walk->sample.header.slot;
    send_sample(slot, has_user_stack ? walk_user_stack(slot) : WALK_NO_USER_STACK);
    release_slot(slot);
}
