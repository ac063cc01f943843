/* The programs that the kernel runs. */
#include "sample.h"
#include "targets.h"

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
    __u32 slot = bpf_get_smp_processor_id() * SLOT_KINDS + SLOT_CLOCK;
    struct task_struct *task = (struct task_struct *)bpf_get_current_task();
    struct walk *walk = walk_of(slot);
    if (!walk || !identify_target(task, &walk->sample))
        return 0;
    copy_context_registers(context, walk);
    int is_in_kernel = !is_user_mode(&walk->saved);
    if (!is_in_kernel && !settings.wants_user_stack)
        return 0;

    begin_sample(walk, slot, task);
    if (is_in_kernel && settings.wants_kernel_stack)
        identify_kernel_stack(
            slot, bpf_get_stack(context, walk->frames, MAX_KERNEL_FRAMES * sizeof(__u64), 0));
    finish_sample(slot, !is_in_kernel || read_user_registers(walk));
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
    struct record_header record = {RECORD_CPUS_CHANGED, 0, bpf_ktime_get_ns()};
    bpf_ringbuf_output(&records, &record, sizeof(record), BPF_RB_FORCE_WAKEUP);
    return 0;
}
