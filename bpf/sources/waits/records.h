/* What the waits tell user space besides samples. */
#pragma once

#include "include/records.h"

/* Sent at each sweep and at a thread's exit. It waited for whatever time it did not run. */
struct totals_record {
    struct record_header header;
    __u32 pid;
    __u32 tid;
    __u64 since;
    __u64 run_time;
    /* What samples only estimate: the waits under the threshold, less the weight of lost samples.
     */
    __s64 short_time;
    __u64 cgroup;
    __u64 process_name[TASK_NAME_SIZE / 8];
    __u64 thread_name[TASK_NAME_SIZE / 8];
};

/* From the iterator over tasks, not the ring: a thread in the middle of a wait. */
struct sweep_record {
    __u64 thread; /* its key and its turns, in the table of threads */
    __u64 turns;
    struct wait_object object;
    struct miss_record miss;
    struct sample_record sample;
    __u64 frames[MAX_KERNEL_FRAMES + 1];
};
