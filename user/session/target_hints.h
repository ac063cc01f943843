/* When the choice of targets is why there are no samples, what to choose instead. */
#pragma once

#include "capture/options.h"
#include "capture/stats.h"

/* Each gives a sentence without its full stop, which the caller frees, or NULL. */

/* If no process of this moment passes --comm, -u or --match. */
char *hint_of_absent_targets(const struct capture_targets *targets);

/* For a run that has ended. */
char *hint_of_missed_targets(const struct capture_options *options,
                             const struct capture_stats *stats);
