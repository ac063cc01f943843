/* What is said of a recording when it ends: for people on stderr, and as JSON. */
#pragma once

#include "capture/options.h"
#include "capture/stats.h"
#include "sinks/file/outputs.h"

struct summary {
    const struct capture_options *options;
    struct capture_stats stats;
    int64_t own_cpu_time;
    int64_t peak_memory; /* resident, with the maps that the profiler looks into */
    const text_vector *advice;
};

/* Measures the profiler's own cost up to now. */
void summary_measure_cost(struct summary *summary);

/* Losses travel with the profile, as comments. */
void summary_add_comments(const struct capture_stats *stats, struct profile *profile);

void summary_print(const struct summary *summary, const struct profile *profile,
                   const struct outputs *outputs);

/* An output_writer for a struct summary. */
int summary_write_json(FILE *stream, const void *summary);
