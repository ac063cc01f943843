/*
 * What Go's collector did in one process during a recording.
 *
 * pprof has no place for it but a comment, which its tools hide as it starts with '#':
 *
 *     #go-collector/1 PID,START,PROCESSORS,CYCLES,PAUSE_TIME,LONGEST_PAUSE cCYCLE... pPOINT...
 *
 * A cycle and a point are the numbers of their structs, in order, with commas between them. START
 * is in Unix nanoseconds, and the other times count from it.
 */
#pragma once

#include "profile/profile.h"

/* A cycle that was over too soon to be seen has 0 for all but its number, `end` and `pause`. */
struct collector_cycle {
    int64_t number;
    int64_t end;
    int64_t pause;       /* both of them together */
    int64_t length;      /* from the start of the first pause to the end of the second */
    int64_t first_pause; /* marking runs between the two */
    int64_t last_pause;
};

struct collector_point {
    int64_t time;
    int64_t heap_in_use;
    int64_t live_heap; /* what the last cycle marked */
    int64_t heap_goal;
    int64_t goroutines;
};

struct collector_totals {
    int64_t pid;
    int64_t start;
    int64_t processors; /* GOMAXPROCS, or 0 before the first cycle */
    int64_t cycles;     /* also those that are not listed */
    int64_t pause_time;
    int64_t longest_pause;
};

struct collector_log {
    struct collector_totals totals;
    VECTOR(struct collector_cycle) cycles;
    VECTOR(struct collector_point) points;
};

void collector_log_deinit(struct collector_log *log);

bool collector_log_is(const char *comment);

/* The caller frees it. */
char *collector_log_format(const struct collector_log *log);

/*
 * Steps `*comment`, which starts at 0, past the next log of a process that has samples, and
 * replaces `log` with the part of it that lies within the profile's time.
 */
bool collector_log_next(const struct profile *profile, size_t *comment, struct collector_log *log);
