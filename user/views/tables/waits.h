/* How long threads wait, and where. */
#pragma once

#include "views/frames.h"

enum {
    WAIT_BUCKETS = 63 /* bucket N has the waits from 2^N ns to twice that */
};

struct wait_histogram {
    struct weight weights[WAIT_BUCKETS];
    int64_t waits[WAIT_BUCKETS];
    bool has_waits;
    int first; /* past `last` when it is empty */
    int last;
    int64_t tallest;
};

struct wait_histogram waits_by_length(const struct view *view);

/*
 * Every wait ends in the scheduler, so own time says nothing about them; what tells them apart is
 * the place where the program called the library that then blocked.
 */
struct wait_site {
    uint32_t reason; /* a string of the profile */
    uint32_t callee;
    uint32_t caller; /* the same as `callee` if the stack shows none */
    uint32_t file;
    uint32_t line;
};

struct wait_site_total {
    struct wait_site site;
    struct weight weight;
};

typedef VECTOR(struct wait_site_total) wait_site_vector;

/* Heaviest first. There are none unless the frames are functions. */
void waits_by_site(const struct view *view, const struct frames *frames, wait_site_vector *rows);
