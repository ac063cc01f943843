/*
 * Ends a target's sleep, chooses whether to sample it, and if so samples whoever woke it. Unlike
 * sched_wakeup, this tracepoint always runs in the waker.
 */
#pragma once

#include "bpf/sources/waits/timing.h"

#define KILL_SIGNAL 9

/* The end of a process wakes all its threads, but is not what any of them waited for. */
INLINE int is_being_killed(struct task_struct *task)
{
    return BPF_CORE_READ(task, pending.signal.sig[0]) >> (KILL_SIGNAL - 1) & 1;
}

/* A task outside the profiler's namespace stays nameless. */
INLINE void identify_other(struct task_struct *task, struct sample_record *sample)
{
    sample->tid = visible_id((__u64)task);
    __builtin_memset(sample->process_name, 0, TASK_NAME_SIZE);
    __builtin_memset(sample->thread_name, 0, TASK_NAME_SIZE);
    if (!sample->pid)
        return;
    read_name(BPF_CORE_READ(task, group_leader), sample->process_name);
    read_name(task, sample->thread_name);
}

/* Only the kernel's frames tell an interrupt from the task that it came in, and which kind it is.
 */
INLINE int sample_waker(void *context, __u32 woken_tid, __u64 now)
{
    __u32 slot = slot_on_this_cpu(TRIGGER_wakers);
    struct walk *walk = walk_of(slot);
    struct task_struct *task = (struct task_struct *)bpf_get_current_task();
    if (!walk)
        return 0;
    int is_target = identify_current_target(task, &walk->sample);
    if (!is_target)
        identify_other(task, &walk->sample);
    begin_sample(walk, TRIGGER_wakers, slot, task, now);
    walk->sample.details.wakers = (struct wakers_details){woken_tid, is_target};
    identify_kernel_stack(
        slot, bpf_get_stack(context, walk->frames, MAX_KERNEL_FRAMES * sizeof(__u64), 0));
    int has_user_stack = settings.triggers.wakers.wants_stacks && settings.wants_user_stack &&
                         is_target && read_user_registers(walk, current_user_registers(task));
    return send_sample(slot, has_user_stack ? walk_user_stack(slot) : WALK_NO_USER_STACK);
}

SEC("raw_tp/sched_waking")
int wakers_on_waking(struct bpf_raw_tracepoint_args *context)
{
    if (!is_current_load())
        return 0;
    struct task_struct *woken = (struct task_struct *)context->args[0];
    struct tracked_thread *thread = find_thread(woken);
    if (!thread)
        return 0;
    __u64 now = clock_now();
    if (thread->state == THREAD_RUNNING) {
        thread->woken_early = now;
        return 0;
    }
    struct walk *walk = walk_of(wait_slot());
    if (!walk || thread->state == THREAD_RUNNABLE || thread->woken)
        return 0;
    thread->woken = now;
    thread->sleep_weight = choose_wait(walk, thread, thread->since, now);
    if (thread->sleep_weight && !is_being_killed(woken))
        thread->has_waker = sample_waker(context, thread->tid, now);
    return 0;
}
