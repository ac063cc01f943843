/*
 * Keeps the targets probed as the triggers' plans say (plan.h), on a thread of its own, since both
 * searching a file and removing a probe take a while. Every function accepts NULL.
 */
#pragma once

#include "capture/kernel/programs.h"
#include "capture/stats.h"

struct probes;

/* Whether any trigger has a plan. */
bool probes_are_wanted(const struct capture_options *options);

/*
 * Probes the processes that are targets now, which must have been listed. The programs must not be
 * current yet. Gives NULL if there is no plan.
 */
int probes_start(const struct capture_options *options, const struct kernel_maps *maps,
                 const struct programs *programs, struct probes **probes, struct error *error);
/* Probes nothing more. After it, the figures count all the code that ran unprobed. */
void probes_stop(struct probes *probes);
void probes_destroy(struct probes *probes);

/* Has another load's programs run at every probe too. It waits until they do. */
void probes_add_load(struct probes *probes, const struct programs *programs);

/* These two never wait. The first takes the older load's programs off. */
void probes_drop_old_load(struct probes *probes);
/* A process has been forked or has mapped code. */
void probes_note_change(struct probes *probes, pid_t pid);

/* Fills in what the probes have cost. */
void probes_read_stats(const struct probes *probes, struct capture_stats *stats);
