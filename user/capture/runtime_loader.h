/* Loads the programs again with more runtimes, on a thread of its own, since that takes a while. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "capture/probes/probes.h"

struct runtime_loader {
    const struct capture_options *options;
    struct kernel_maps *maps;
    int done_signal;       /* an eventfd */
    struct probes *probes; /* or NULL */

    uint32_t tried; /* a bit for each runtime, so that one that fails is not tried again */
    bool is_running;
    pthread_t thread;
    const struct programs *previous;
    uint32_t wanted;
    struct programs *loaded;
    atomic_bool is_done;
};

/*
 * Starts a load if `current` lacks some of the runtimes. Once that is done, a later call returns
 * it, attached but not yet current. `current` must last until then.
 */
struct programs *runtime_loader_poll(struct runtime_loader *loader, const struct programs *current,
                                     uint32_t runtimes_seen);

/* Waits for a load in progress, and drops it. */
void runtime_loader_deinit(struct runtime_loader *loader);
