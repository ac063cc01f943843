/*
 * The programs that the kernel runs. A program or map whose name starts with that of a trigger or
 * a runtime, as in clock_on_tick, is loaded only when that is.
 */
#include "bpf/core/arguments.h"
#include "bpf/core/sample.h"
#include "bpf/core/targets.h"

/* The Makefile lists the programs.h of every folder in bpf/sources here. */
#include "each_trigger_programs.h"

/* The helpers that read memory and stacks are only for GPL-compatible programs. */
char LICENSE[] SEC("license") = "Dual MIT/GPL";

SEC("raw_tp/sched_process_fork")
int on_fork(struct bpf_raw_tracepoint_args *context)
{
    note_new_task((struct task_struct *)context->args[0], (struct task_struct *)context->args[1]);
    return 0;
}

SEC("raw_tp/sched_process_exec")
int on_exec(struct bpf_raw_tracepoint_args *context)
{
    note_exec((struct task_struct *)context->args[0]);
    return 0;
}

/* A CPU that goes offline loses its perf events for good. */
SEC("raw_tp/cpuhp_exit")
int on_hotplug(void *context)
{
    struct record_header record = {RECORD_CPUS_CHANGED, 0, clock_now()};
    int result = bpf_ringbuf_output(&records, &record, sizeof(record), BPF_RB_FORCE_WAKEUP);
    struct counters *counted = element(&counters, 0);
    if (result < 0 && counted)
        counted->lost_cpu_changes++;
    return 0;
}
