/*
 * From the kernel's records to a recording. This only joins the parts, each of which owns its own
 * state. It loads nothing and starts no thread, so tests drive it from recorded input.
 *
 *   task_events ─► processes ─► code_files ─► rule_reader ─► row_pool
 *                                    │            │
 *   ring ─► known_stacks ─► stack_resolver ◄──────┘ ─► spaces
 *                            ▲         │
 *                 waiting_samples      └► source ─► recording_writer
 */
#pragma once

#include "capture/identities.h"
#include "capture/kernel/ring.h"
#include "capture/kernel/task_events.h"
#include "capture/probes/probes.h"
#include "capture/stacks/waiting_samples.h"
#include "capture/stats.h"
#include "process/mapping_list.h"
#include "sources/source.h"

struct pipeline {
    const struct capture_options *options;
    const struct target_reader *target_reader;
    struct list_reader lists;
    struct kernel_maps *maps;
    int poller;
    struct probes *probes; /* to tell of new processes and code; or NULL */

    struct task_events events;
    struct processes processes;
    struct identities identities;
    struct rule_reader reader;
    struct code_files files;
    struct jit_rules jit_rules;
    struct row_pool rows;
    struct spaces spaces;
    struct known_stacks known_stacks;
    struct stack_resolver resolver;
    struct stack_progress progress; /* of the sample that has just come */
    struct waiting_samples waiting;
    struct recording_writer writer;
    struct counted_time time;
    struct source_run source;

    struct capture_stats stats; /* only what is counted here */
    uint64_t ring_samples;
    uint64_t new_stacks; /* that came with their frames, once a target generates code */
    uint64_t sleeper_samples;
    long kernel_frame_limit;
    int64_t drained_until;
    int64_t tidied_at;
    uint64_t lost_cpu_changes;   /* those that have been acted on */
    int64_t cpus_changed_at;     /* or 0; for the caller to take */
    bool must_read_targets_anew; /* likewise */
};

/* Only the maps' sizes need be set, until pipeline_use_maps. Workers' replies wake `poller`. */
void pipeline_init(struct pipeline *pipeline, const struct capture_options *options,
                   struct kernel_maps *maps, int poller);
void pipeline_use_maps(struct pipeline *pipeline);
/* Frees all but the recording and the figures. May be repeated. */
void pipeline_release(struct pipeline *pipeline);
void pipeline_deinit(struct pipeline *pipeline);

/* Applies the task events up to now. */
void pipeline_catch_up(struct pipeline *pipeline);
/* Nothing is known of what was mapped between these times. */
void pipeline_note_gap(struct pipeline *pipeline, int64_t from, int64_t until);
/* Reads a running process's mappings now, since it may be gone before its sample is read. */
void pipeline_read_process(struct pipeline *pipeline, pid_t pid);

/* Takes all that is in the ring by now. */
void pipeline_drain(struct pipeline *pipeline, struct ring *ring);
void pipeline_add_sleepers(struct pipeline *pipeline, struct raw_sample *samples, size_t count);

/* Takes the workers' replies, goes on with the samples that waited for them, and hands out jobs. */
void pipeline_serve_workers(struct pipeline *pipeline);
/* Whether any job is unfinished. Then serve the workers again within a WORKER_TICK. */
bool pipeline_has_jobs(const struct pipeline *pipeline);
/* Serves the workers until they have nothing to do, or until the deadline. */
void pipeline_settle(struct pipeline *pipeline, int64_t deadline);
/* Keeps every sample that still waits as far as it has got. */
void pipeline_stop_waiting(struct pipeline *pipeline);

/* Drops what no sample that is still to come can need. */
void pipeline_tidy(struct pipeline *pipeline);

/* All that has been kept since the last call, as a recording that ends at `end`. */
struct recording *pipeline_take(struct pipeline *pipeline, int64_t end);
struct capture_stats pipeline_stats(const struct pipeline *pipeline);
