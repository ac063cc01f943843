/* When the choice of targets is why there are no samples, what to choose instead. */
#pragma once

#include "capture/options.h"

/* Each gives a sentence without its full stop, which the caller frees, or NULL. */

/* If no process of this moment passes --comm, -u or --match. */
char *hint_of_absent_targets(const struct capture_targets *targets);

/* For a run that has ended with so many samples. */
char *hint_of_missed_targets(const struct capture_targets *targets, uint64_t samples);
