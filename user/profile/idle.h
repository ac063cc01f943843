/*
 * Finds the threads that only waited for work: they were awake for under a hundredth of the time,
 * slept only in places where work arrives, and nothing but a timer ever woke them.
 */
#pragma once

#include "base/table.h"
#include "profile/profile.h"

/* A sample's thread, as a key of that table. */
uint64_t idle_thread_key(const struct profile *profile, uint32_t sample);

void idle_threads_find(const struct profile *profile, struct table *idle);
