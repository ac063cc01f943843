/*
 * How a run has gone so far. Once it has ended, each sample that was taken is in `samples`, in one
 * of the losses, or in `filtered`.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "unwind/stack_end.h"

struct probe_stats {
    bool were_placed;
    uint32_t processes;
    uint32_t late_placements; /* in a process that was already running the file */
    uint64_t hits;
    uint64_t unfollowed_blocks; /* sampled allocations whose block or whose end was missed */
    uint64_t time;              /* nanoseconds that the hits cost the targets, at the least */
};

struct capture_stats {
    int64_t duration;
    uint64_t taken;
    uint64_t filtered; /* from before the start or after the end */
    uint64_t samples;
    uint64_t by_end[STACK_END_COUNT];
    uint64_t finished_in_user_space;
    uint64_t runtimes_seen; /* a bit for each */

    uint64_t lost_to_full_ring;
    uint64_t lost_to_unknown_stack;
    uint64_t untracked_threads; /* times that a thread's wait went untimed, for lack of room */
    uint64_t failed_sweeps; /* times that the threads in the middle of a wait could not be listed */
    uint64_t lost_thread_totals;
    uint64_t skipped_ticks; /* that a running target should have had, so they were never taken */
    uint64_t unplaced_time; /* nanoseconds that were measured, and that no sample stands for */
    uint64_t throttles;     /* times that the kernel paused a clock, which then took no samples */
    uint64_t lost_task_events; /* those that the kernel has counted so far */
    uint64_t task_event_gaps;  /* after each, every process is read anew */

    struct probe_stats probes;
    uint64_t bpf_time; /* nanoseconds */
    uint64_t map_bytes;
    uint64_t chunk_fills;
    uint64_t chunk_evictions;
    uint64_t space_evictions;
    uint64_t file_evictions;

    uint64_t copies; /* files whose rules and names were those of an identical one */
    uint64_t open_file_limit;
    uint64_t files_closed_at_limit;
    uint64_t mappings_not_installed; /* times that a process had too many for the kernel's table */
    uint64_t mappings_dropped;       /* and for bpfprof's own */
};

static inline uint64_t capture_stats_lost(const struct capture_stats *stats)
{
    return stats->lost_to_full_ring + stats->lost_to_unknown_stack;
}
