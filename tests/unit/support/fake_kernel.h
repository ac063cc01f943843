/*
 * Stands in for the kernel under a capture's pipeline: its maps, its ring of samples, and one CPU's
 * ring of task events. It needs no privileges. What it is given comes from a tape or from a test.
 */
#pragma once

#include "capture/pipeline.h"

struct fake_kernel {
    struct kernel_maps maps;
    struct pipeline pipeline;
    int poller;
    struct ring ring;
    uint64_t producer_position;
    uint64_t consumer_position;
    struct perf_event_mmap_page *event_page;
};

/* The ring of events has `event_ring_size` bytes. Time counts from `started_at`. */
struct fake_kernel *fake_kernel_create(const struct capture_options *options,
                                       size_t event_ring_size, int64_t started_at);
void fake_kernel_destroy(struct fake_kernel *kernel);

/* As the kernel does, these drop what has no room. They return whether it had. */
bool fake_kernel_send_record(struct fake_kernel *kernel, struct span record);
bool fake_kernel_send_task_event(struct fake_kernel *kernel, struct span record);

/* Drains both rings, and waits until the workers have done all that this asked of them. */
void fake_kernel_drain(struct fake_kernel *kernel);

/* Initialises the profile, and names in it all that has been kept. */
void fake_kernel_take_profile(struct fake_kernel *kernel, int64_t end, struct profile *profile);
