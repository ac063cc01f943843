/*
 * The loaded BPF programs and their maps. Nothing is pinned, so it all goes when the process does.
 * This is the only module that knows libbpf.
 */
#pragma once

#include "base/log.h"
#include "capture/kernel/sizes.h"
#include "records.h"
#include "tables.h"

struct sampler {
    struct sampler_bpf *skeleton;
    struct sizes sizes;
    VECTOR(struct iovec) views;
    uint64_t map_bytes;
    int64_t clock_offset; /* from the kernel's CLOCK_MONOTONIC to that of our time namespace */
    int clock_program;
    int ring;

    /* Shared with the kernel. */
    struct counters *counters;
    __u64 *target_ids;
    struct space *spaces;
    __u64 *row_pool;
    struct rule *rules;
    __u64 *rule_cache;
    __u64 *stack_epoch;
};

/* Loads the programs, and attaches all but the clock's. Deinit it even on failure. */
int sampler_init(struct sampler *sampler, const struct capture_options *options,
                 struct error *error);
void sampler_deinit(struct sampler *sampler);

/* Returns whether it is new. */
bool sampler_list_id(struct sampler *sampler, pid_t id);
bool sampler_lists_id(const struct sampler *sampler, pid_t id);

int sampler_set_space(struct sampler *sampler, uint32_t pid, uint32_t space);
void sampler_clear_space(struct sampler *sampler, uint32_t pid);
int sampler_set_chunk(struct sampler *sampler, uint64_t key, struct chunk chunk);
void sampler_clear_chunk(struct sampler *sampler, uint64_t key);

/* For the modes that time waits. */
int sampler_set_interrupter(const struct sampler *sampler, uint32_t cpu, int event);
int sampler_attach_scheduler(struct sampler *sampler);
/* A descriptor from which to read a sweep_record for each waiting thread. */
int sampler_open_sweep(struct sampler *sampler);
int sampler_find_thread(struct sampler *sampler, uint64_t key, struct tracked_thread *thread);

/* Over all CPUs. */
struct counters sampler_totals(const struct sampler *sampler);

/* Stores so that what was written before is seen first. */
#define PUBLISH(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)
