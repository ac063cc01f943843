/* Splits the text that `perf script` prints into samples. Every span points into that text. */
#pragma once

#include "base/vector.h"
#include "profile/formats/text_lines.h"

struct perf_frame {
    uint64_t address;
    struct span name;   /* empty if perf did not know it */
    struct span binary; /* empty for an inlined call, or if it is not printed */
    struct span file;
    uint32_t line;
    bool is_inlined;
};

/* A field that `perf script -F` left out is empty, or -1. */
struct perf_heading {
    struct span command;
    int64_t pid;
    int64_t tid;
    int64_t time; /* nanoseconds */
    int64_t period;
    struct span event;
    struct span rest;
};

struct perf_sample {
    struct perf_heading heading;
    bool has_call_chain;
    VECTOR(struct perf_frame) frames; /* leaf first */
};

bool perf_lines_detect(struct span text);

/* Returns 1 for a sample, or 0 at the end. `sample` starts as zeroes, and its frames are reused. */
int perf_lines_next(struct text_lines *lines, struct perf_sample *sample, struct error *error);
