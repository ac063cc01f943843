/*
 * Gives each sample the identity of its process, and applies --match.
 *
 * A command line is read at a process's first sample, and again ever less often, since a process
 * sets its title some time after it starts. One that is gone by then has the line that BPF copied
 * at its exec or in its first samples, or the line of the process that forked it.
 */
#pragma once

#include "capture/kernel/maps.h"
#include "capture/options.h"
#include "process/identity/match.h"
#include "process/processes.h"

struct identities {
    const struct capture_options *options;
    struct processes *processes;
    struct kernel_maps *maps;
    void (*catch_up)(void *context); /* as for process_read */
    void *context;

    struct process_match match;
    struct identity stray; /* for a time of which nothing is known */
    uint64_t last_version;
};

/* The members down to `context` are set already. */
void identities_init(struct identities *identities);
void identities_deinit(struct identities *identities);

void identities_note_arguments(struct identities *identities, struct span record);

/* Valid until the next call. The task events up to the sample's time must have been applied. */
const struct identity *identities_find(struct identities *identities,
                                       const struct sample_record *record);

/* Whether the sample passes --match. If not, BPF may be told to leave its process alone. */
bool identities_admit(struct identities *identities, const struct sample_record *record);

/* Lets BPF sample those again, since their titles may have changed. */
void identities_reconsider(struct identities *identities);
