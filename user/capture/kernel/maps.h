/* The BPF maps that user space fills. They outlive any one load of the programs. */
#pragma once

#include <sys/uio.h>

#include "capture/kernel/sizes.h"
#include "records.h"
#include "tables.h"

struct kernel_maps {
    struct sizes sizes;

    /* Shared with the kernel. */
    struct counters *counters;
    __u64 *target_ids;
    __u32 *refused_pids;
    struct space *spaces;
    struct space_mapping *space_mappings;
    __u64 *row_pool;
    struct rule *rules;
    __u64 *rule_cache;
    __u64 *stack_epoch;
    __u32 *current_generation;
    __u32 *is_polled;
    struct known_interpreters *known_interpreters;
    VECTOR(struct iovec) views;

    /* Descriptors, or -1. */
    int space_by_pid;
    int chunks;
    int records;
};

void kernel_maps_init(struct kernel_maps *maps);
void kernel_maps_deinit(struct kernel_maps *maps);

/* Returns whether it is new. */
bool kernel_maps_list_id(struct kernel_maps *maps, pid_t id);
bool kernel_maps_lists_id(const struct kernel_maps *maps, pid_t id);

void kernel_maps_set_space(struct kernel_maps *maps, uint32_t pid, uint32_t space);
void kernel_maps_clear_space(struct kernel_maps *maps, uint32_t pid);
void kernel_maps_set_chunk(struct kernel_maps *maps, uint64_t key, struct chunk chunk);
void kernel_maps_clear_chunk(struct kernel_maps *maps, uint64_t key);

/* Over all slots. */
struct counters kernel_maps_totals(const struct kernel_maps *maps);

/* Stores so that what was written before is seen first. */
#define PUBLISH(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)
