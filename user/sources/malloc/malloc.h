/* Native allocations, for --mode alloc: the trigger, and the source's part for its samples. */
#pragma once

#include "sources/malloc/live_memory.h"
#include "sources/source.h"

extern const struct trigger malloc_trigger;

/* As in a `struct source`, whose state must begin with a `struct live_memory`. */
bool malloc_counts(const struct source_run *run, const struct sample_record *record);
void malloc_weigh(const struct source_run *run, const struct raw_sample *sample,
                  struct recorded_sample recorded);
void malloc_take_record(const struct source_run *run, struct span record);
void malloc_settle(const struct source_run *run);
void malloc_deinit(void *state);

/* Finds the allocators' functions in a file. */
bool malloc_plan_probes(const struct capture_options *options, struct probe_plan *plan);
