/* What a sample stands for: how much time, in which state. */
#pragma once

#include "capture/collector.h"

/* When a process's time began to count. FOREVER until it has. */
int64_t counted_from(const struct collector *collector, pid_t pid);

/* Adds a sample whose stacks are in the recording. */
void add_weighed(struct collector *collector, const struct raw_sample *sample,
                 struct recorded_sample recorded);

/* Notes what the kernel measured of a thread. */
void add_totals(struct collector *collector, const struct totals_record *totals);
