/* The values of the `state` and `wait` labels. */
#pragma once

#include "records.h"

const char *thread_state_name(enum thread_state state);

/* What a thread slept for: "lock", "disk", "network", "sleep" or "other". */
const char *wait_kind_name(const struct waits_details *wait);
