/* The programs that the kernel runs. */
#include "waits.h"

/* The helpers that read memory and stacks are only for GPL-compatible programs. */
char LICENSE[] SEC("license") = "Dual MIT/GPL";

INLINE void copy_context_registers(const struct bpf_perf_event_data *context, struct walk *walk)
{
    /* The context can only be read a word at a time, at constant offsets. */
    const volatile __u64 *words = (const volatile __u64 *)&context->registers;
#pragma unroll
    for (unsigned i = 0; i < sizeof(walk->saved) / sizeof(__u64); i++)
        ((__u64 *)&walk->saved)[i] = words[i];
}

SEC("perf_event")
int on_clock(struct bpf_perf_event_data *context)
{
    if (!may_be_target())
        return 0;
    __u64 now = clock_now();
    __u32 slot = bpf_get_smp_processor_id() * SLOT_KINDS + SLOT_CLOCK;
    struct task_struct *task = (struct task_struct *)bpf_get_current_task();
    struct walk *walk = walk_of(slot);
    if (!walk || !identify_target(task, &walk->sample))
        return 0;
    copy_context_registers(context, walk);
    int is_in_kernel = !is_user_mode(&walk->saved);
    if (!is_in_kernel && !settings.wants_user_stack)
        return 0;
    /* An idle CPU still does work in interrupts, such as receiving packets. */
    if (!walk->sample.pid && !settings.wants_idle && is_on_task_stack(task, walk->saved.sp))
        return 0;

    begin_sample(walk, slot, task, now);
    if (is_in_kernel && settings.wants_kernel_stack)
        identify_kernel_stack(
            slot, bpf_get_stack(context, walk->frames, MAX_KERNEL_FRAMES * sizeof(__u64), 0));
    int has_user_stack = settings.wants_user_stack &&
                         (!is_in_kernel || read_user_registers(walk, current_user_registers(task)));
    send_sample(slot, has_user_stack ? walk_user_stack(slot) : WALK_NO_USER_STACK);
    return 0;
}

SEC("tp_btf/sched_switch")
int on_switch(__u64 *arguments)
{
    __u32 slot = wait_slot();
    struct walk *walk = walk_of(slot);
    if (!walk)
        return 0;
    if (walk->is_pending) {
        walk->is_pending = 0;
        send_sample(slot, WALK_TOO_LATE);
    }
    __u64 now = 0;
    if ((__u32)bpf_get_current_pid_tgid() && may_be_target()) /* the idle task's ID is 0 */
        note_switch_out(slot, (struct task_struct *)bpf_get_current_task(), (__u8)arguments[0],
                        &now);
    note_switch_in(arguments, slot, walk, (struct task_struct *)arguments[2], now);
    return 0;
}

SEC("raw_tp/" SELF_INTERRUPT_TRACEPOINT)
int on_interrupt(void *context)
{
    __u32 slot = wait_slot();
    struct walk *walk = walk_of(slot);
    if (walk && walk->is_pending) {
        walk->is_pending = 0;
        send_sample(slot, is_still_in_wait(walk) ? walk_user_stack(slot) : WALK_TOO_LATE);
    }
    return 0;
}

SEC("raw_tp/sched_wakeup")
int on_wakeup(struct bpf_raw_tracepoint_args *context)
{
    struct tracked_thread *thread = find_thread((struct task_struct *)context->args[0]);
    if (thread && thread->state > THREAD_RUNNABLE && !thread->woken)
        thread->woken = clock_now();
    return 0;
}

SEC("raw_tp/sched_wakeup_new")
int on_first_wakeup(struct bpf_raw_tracepoint_args *context)
{
    __u64 task = context->args[0];
    /* A dead thread's entry is left if a sweep added it at the last moment. */
    bpf_map_delete_elem(&threads, &task);
    struct walk *walk = walk_of(wait_slot());
    if (walk && !walk->is_pending)
        track_thread(wait_slot(), task, THREAD_RUNNABLE);
    return 0;
}

SEC("iter/task")
int on_sweep(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    if (task)
        sweep_thread(context->meta->seq, task);
    return 0;
}

SEC("raw_tp/sched_process_fork")
int on_fork(struct bpf_raw_tracepoint_args *context)
{
    note_new_task((struct task_struct *)context->args[0], (struct task_struct *)context->args[1]);
    return 0;
}

/* A CPU that goes offline loses its perf events for good. */
SEC("raw_tp/cpuhp_exit")
int on_hotplug(void *context)
{
    struct record_header record = {RECORD_CPUS_CHANGED, 0, clock_now()};
    bpf_ringbuf_output(&records, &record, sizeof(record), BPF_RB_FORCE_WAKEUP);
    return 0;
}
