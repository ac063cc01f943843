/*
 * Splits a profile into what stores index: a series for each service, container and pod.
 *
 * Parca drops a sample's labels and Pyroscope makes a series of each combination, so the labels
 * that users filter by become the series' own, and the rest (PID, thread) are left out.
 */
#pragma once

#include "base/table.h"
#include "profile/profile.h"

#define SERIES_SERVICE "service_name"
#define SERIES_HOST "host"
#define SERIES_OTHER "[other]"

enum {
    /* Of pprof, before compression. It is half of the burst that Pyroscope allows. */
    LARGEST_PART = 1 << 20,
    MOST_FIXED_LABELS = 16,
};

struct series_label {
    const char *key;
    const char *value;
};

typedef VECTOR(struct series_label) series_label_vector;

/* A series' samples, or as many of them as a store takes at once. */
struct series_part {
    series_label_vector labels; /* sorted by key, and none is empty */
    struct profile profile;     /* whose strings hold the labels' text too */
    byte_vector pprof;          /* not compressed */
    uint64_t identity;          /* the same in a later run, for the same labels and time */
};

typedef VECTOR(struct series_part) series_part_vector;

/* The caller fills in the first group, and the rest starts as zeroes. */
struct series_splitter {
    /* For every series, in place of the samples' own. An empty value takes the label away. */
    const series_label_vector *fixed;
    size_t most_series;       /* in ten minutes; the rest share one, called SERIES_OTHER */
    const char *first_string; /* of each part's table, or NULL */

    struct table last_seen; /* by hash of the labels: Unix nanoseconds */
    uint64_t folded;        /* times that a series went into SERIES_OTHER */
};

void series_splitter_deinit(struct series_splitter *splitter);

/* Totals stay exact. `parts` starts empty. */
void series_split(struct series_splitter *splitter, const struct profile *profile,
                  series_part_vector *parts);
void series_parts_deinit(series_part_vector *parts);

/* What Pyroscope and Parca call `__name__`, such as "process_cpu". */
const char *series_metric_name(const struct profile *profile);
