/* The scheduler's tracepoints, and the sweep over all threads. */
#pragma once

#include "bpf/sources/waits/timing.h"

SEC("tp_btf/sched_switch")
int waits_on_switch(__u64 *arguments)
{
    if (!is_current_load())
        return 0;
    __u32 slot = wait_slot();
    struct walk *walk = walk_of(slot);
    if (!walk)
        return 0;
    if (walk->trigger.waits.is_pending) {
        walk->trigger.waits.is_pending = 0;
        send_wait_sample(slot, walk, WALK_TOO_LATE);
    }
    __u64 now = 0;
    if ((__u32)bpf_get_current_pid_tgid() && may_be_target()) /* the idle task's ID is 0 */
        note_switch_out(slot, (struct task_struct *)bpf_get_current_task(), (__u8)arguments[0],
                        &now);
    note_switch_in(arguments, slot, walk, (struct task_struct *)arguments[2], now);
    return 0;
}

/* It only finishes what was begun, whichever load of the programs began it. */
SEC("raw_tp/" SELF_INTERRUPT_TRACEPOINT)
int waits_on_interrupt(void *context)
{
    __u32 slot = wait_slot();
    struct walk *walk = walk_of(slot);
    if (walk && walk->trigger.waits.is_pending) {
        walk->trigger.waits.is_pending = 0;
        int is_in_time = is_still_in_wait(walk);
        if (is_in_time)
            send_wait_object(slot);
        send_wait_sample(slot, walk,
                         is_in_time && settings.wants_user_stack ? walk_user_stack(slot)
                                                                 : WALK_TOO_LATE);
    }
    return 0;
}

SEC("raw_tp/sched_wakeup_new")
int waits_on_first_wakeup(struct bpf_raw_tracepoint_args *context)
{
    if (!is_current_load())
        return 0;
    __u64 task = context->args[0];
    /* A dead thread's entry is left if a sweep added it at the last moment. */
    bpf_map_delete_elem(&waits_threads, &task);
    struct walk *walk = walk_of(wait_slot());
    if (walk && !walk->trigger.waits.is_pending)
        track_thread(wait_slot(), task, THREAD_RUNNABLE);
    return 0;
}

SEC("iter/task")
int waits_on_sweep(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    if (task)
        sweep_thread(context->meta->seq, task);
    return 0;
}
