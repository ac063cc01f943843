/* Sends a new process's arguments, for it may be gone before user space can read them. */
#pragma once

#include "bpf/core/targets.h"

#define YOUNG_AGE 1000000000ULL

/* Room in the ring is reserved by a constant size. */
INLINE void copy_arguments(__u32 pid, __u64 start, __u64 size, const __u64 room)
{
    struct arguments_record *record = bpf_ringbuf_reserve(&records, sizeof(*record) + room, 0);
    if (!record)
        return;
    OPAQUE(size);
    if (size > room)
        size = room;
    if (bpf_probe_read_user(record + 1, size, (void *)start) < 0)
        size = 0;
    *record = (struct arguments_record){{RECORD_ARGUMENTS, 0, clock_now()}, pid, size};
    bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
}

/* Of the current task, whose PID this is. */
GLOBAL int send_arguments(__u32 pid)
{
    /* Samples need the room more. */
    if (bpf_ringbuf_query(&records, BPF_RB_AVAIL_DATA) > settings.ring_size / 2)
        return 0;
    struct mm_struct *memory = BPF_CORE_READ((struct task_struct *)bpf_get_current_task(), mm);
    __u64 start = BPF_CORE_READ(memory, arg_start);
    __u64 size = BPF_CORE_READ(memory, arg_end) - start;
    if (size <= MAX_ARGUMENT_BYTES / 16)
        copy_arguments(pid, start, size, MAX_ARGUMENT_BYTES / 16);
    else
        copy_arguments(pid, start, size, MAX_ARGUMENT_BYTES);
    return 0;
}

INLINE void note_exec(struct task_struct *task)
{
    __u32 pid = visible_id((__u64)task);
    if (!pid || settings.id_filter == FILTER_TIDS ||
        (settings.id_filter == FILTER_PIDS && !is_listed(pid)))
        return;
    if (is_refused(pid))
        refused_pids[pid % REFUSED_PID_SLOTS] = 0;
    send_arguments(pid);
}

/* A server's child says what it is in a title, and may live for only one request. */
INLINE void send_title_of_young_fork(const struct walk *walk)
{
    struct task_struct *task = walk->task;
    if ((__u64)task == bpf_get_current_task() && walk->sample.pid == walk->sample.tid &&
        (BPF_CORE_READ(task, flags) & PF_FORKNOEXEC) &&
        bpf_ktime_get_ns() - BPF_CORE_READ(task, start_time) < YOUNG_AGE)
        send_arguments(walk->sample.pid);
}
