/* Getting to know the targets that are there before their first sample. */
#pragma once

#include "capture/pipeline.h"

/*
 * Has the files of the named targets read, and returns a bit for each runtime in them, so that
 * those are in the first load of the programs. It gives up on slow files after a moment.
 */
uint32_t targets_find_runtimes(struct pipeline *pipeline);

/* Tells the kernel which IDs are targets. Forks must be followed by now. */
void targets_list(const struct capture_targets *targets, struct kernel_maps *maps);

/* Reads the mappings of every running target. */
void targets_read(struct pipeline *pipeline);
