/* Sends a new program's arguments, for it may be gone before user space can read them. */
#pragma once

#include "bpf/core/targets.h"

/* Room in the ring is reserved by a constant size. */
INLINE void send_arguments(__u32 pid, __u64 start, __u64 size, const __u64 room)
{
    struct exec_record *record = bpf_ringbuf_reserve(&records, sizeof(*record) + room, 0);
    if (!record)
        return;
    OPAQUE(size);
    if (size > room)
        size = room;
    if (bpf_probe_read_user(record + 1, size, (void *)start) < 0)
        size = 0;
    *record = (struct exec_record){{RECORD_EXEC, 0, clock_now()}, pid, size};
    bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
}

INLINE void note_exec(struct task_struct *task)
{
    __u32 pid = visible_id((__u64)task);
    if (!pid || settings.id_filter == FILTER_TIDS ||
        (settings.id_filter == FILTER_PIDS && !is_listed(pid)))
        return;
    if (is_refused(pid))
        refused_pids[pid % REFUSED_PID_SLOTS] = 0;
    /* Samples need the room more. */
    if (bpf_ringbuf_query(&records, BPF_RB_AVAIL_DATA) > settings.ring_size / 2)
        return;
    __u64 start = BPF_CORE_READ(task, mm, arg_start);
    __u64 size = BPF_CORE_READ(task, mm, arg_end) - start;
    if (size <= MAX_ARGUMENT_BYTES / 16)
        send_arguments(pid, start, size, MAX_ARGUMENT_BYTES / 16);
    else
        send_arguments(pid, start, size, MAX_ARGUMENT_BYTES);
}
