/* Samples whatever runs when a CPU's clock ticks. */
#pragma once

#include "bpf/core/sample.h"
#include "bpf/core/targets.h"

INLINE void copy_context_registers(const struct bpf_perf_event_data *context, struct walk *walk)
{
    /* The context can only be read a word at a time, at constant offsets. */
    const volatile __u64 *words = (const volatile __u64 *)&context->registers;
#pragma unroll
    for (unsigned i = 0; i < sizeof(walk->saved) / sizeof(__u64); i++)
        ((__u64 *)&walk->saved)[i] = words[i];
}

/*
 * The kernel drops a tick without a word while a tracepoint's BPF program or a call on a map is
 * active. That shows as a gap between two ticks of a thread that has kept the CPU.
 */
INLINE void count_skipped_ticks(__u32 slot, struct task_struct *task, __u64 now)
{
    struct counters *counted = element(&counters, slot);
    __u64 period = counted ? READ_ONCE(counted->tick_period) : 0;
    if (!period)
        return;
    struct task_struct *readable = readable_task();
    __u64 switches = FIELD(readable, nvcsw) + FIELD(readable, nivcsw);
    __u64 turn = mix(mix((__u64)task, switches), period);
    __u64 ticks = (now - counted->last_tick_at + period / 2) / period;
    if (turn == counted->last_tick_turn && ticks > 1)
        counted->skipped_ticks += ticks - 1;
    counted->last_tick_at = now;
    counted->last_tick_turn = turn;
}

SEC("perf_event")
int clock_on_tick(struct bpf_perf_event_data *context)
{
    if (!may_be_target() || !is_current_load())
        return 0;
    __u64 now = clock_now();
    __u32 slot = slot_on_this_cpu(TRIGGER_clock);
    struct task_struct *task = (struct task_struct *)bpf_get_current_task();
    struct walk *walk = walk_of(slot);
    if (!walk || !identify_current_target(task, &walk->sample))
        return 0;
    if (walk->sample.pid)
        count_skipped_ticks(slot, task, now);
    copy_context_registers(context, walk);
    int is_in_kernel = !is_user_mode(&walk->saved);
    if (!is_in_kernel && !settings.wants_user_stack)
        return 0;
    /* An idle CPU still does work in interrupts, such as receiving packets. */
    if (!walk->sample.pid && !settings.wants_idle && is_on_task_stack(task, walk->saved.sp))
        return 0;

    begin_sample(walk, TRIGGER_clock, slot, task, now);
    walk->sample.is_kernel_leaf_exact = is_in_kernel;
    if (is_in_kernel && settings.wants_kernel_stack)
        identify_kernel_stack(
            slot, bpf_get_stack(context, walk->frames, MAX_KERNEL_FRAMES * sizeof(__u64), 0));
    int has_user_stack = settings.wants_user_stack &&
                         (!is_in_kernel || read_user_registers(walk, current_user_registers(task)));
    send_sample(slot, has_user_stack ? walk_user_stack(slot) : WALK_NO_USER_STACK);
    return 0;
}
