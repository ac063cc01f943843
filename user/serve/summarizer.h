/*
 * The process that makes summaries (history/summary.h), so that sampling never waits for one and no
 * stored file is parsed with privileges. It is the history's owner, with no capabilities.
 */
#pragma once

#include "history/store.h"

struct summarizer {
    pid_t pid; /* 0 if there is none */
    int orders;
    int reports;
    int64_t ordered_span; /* the number of the shortest span in which it was last woken */
    int64_t cpu_time;
};

/* Call it before any thread is started. */
int summarizer_start(struct summarizer *summarizer, struct error *error);
void summarizer_stop(struct summarizer *summarizer);

/* Tells the store what has been made, and wakes the process if more is due. It never waits. */
void summarizer_tend(struct summarizer *summarizer, struct store *store);
