/* The figures that Go's collector keeps of itself. */
#pragma once

#include "runtimes/go/outside/program.h"

struct go_collector {
    uint32_t cycles; /* that have ended */
    uint32_t processors;
    /* Of the last cycle, or all 0 if the next has begun: its pauses' starts and ends, in order. */
    int64_t times[4];
    uint64_t heap_in_use;
    uint64_t live_heap;
    uint64_t heap_goal;
};

/* Of the last GO_PAUSE_HISTORY cycles, each at its number less 1, modulo that. */
struct go_pauses {
    int64_t lengths[GO_PAUSE_HISTORY];
    int64_t ends[GO_PAUSE_HISTORY]; /* Unix nanoseconds */
};

int go_collector_read(struct go_program *program, struct go_collector *collector,
                      struct error *error);
bool go_collector_read_pauses(struct go_program *program, struct go_pauses *pauses);
