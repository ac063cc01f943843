/*
 * Turns the kernel's samples into a recording: resolves each against the mappings of its moment,
 * finishes those that missed, and gives the kernel what they lacked.
 */
#pragma once

#include "capture/kernel/ring.h"
#include "capture/kernel/task_events.h"
#include "capture/stacks/builder.h"
#include "capture/stats.h"
#include "capture/tables/row_pool.h"
#include "capture/tables/spaces.h"
#include "unwind/walker.h"

/* What an address came to in the recording. The key is a hash of all that this depends on. */
struct cached_frame {
    uint64_t key;
    uint32_t id;
    bool is_generated;
};

enum {
    CACHED_FRAMES = 16384
};

struct collector {
    const struct capture_options *options;
    struct sampler *sampler;
    struct cpu_events *cpus;
    struct task_events events;
    struct processes processes;
    struct code_files files;
    struct row_pool pool;
    struct spaces spaces;
    struct known_stacks stacks;
    struct walker *walker;
    walked_frames walked;
    struct builder builder;
    struct cached_frame *frame_cache;
    struct capture_stats stats;
    int64_t started_at; /* only time between these counts */
    int64_t stopped_at; /* FOREVER while sampling */
    double wait_remainder;
    int64_t awaited_exec_time;
    int64_t tidied_at;
    long kernel_frame_limit;
    bool must_read_targets;
};

void collector_init(struct collector *collector, const struct capture_options *options,
                    struct sampler *sampler, struct cpu_events *cpus);
/* Frees all but the builder and the stats. May be repeated. */
void collector_release_tables(struct collector *collector);

/* Applies the task events up to now. */
void collector_catch_up(struct collector *collector);
void collector_note_gap(struct collector *collector, int64_t from, int64_t until);
/* Reads the mappings of every running target, since it may be gone before its sample is read. */
void collector_read_targets(struct collector *collector);

/* The task events up to the sample's time must have been applied. */
void collector_add_sample(struct collector *collector, struct raw_sample *sample);

/* Drops what no sample after `horizon` can need. */
void collector_tidy(struct collector *collector, int64_t horizon);
