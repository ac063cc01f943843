/* Learns about interrupted code from what it goes on to do, above all whether it has a frame. */
#pragma once

#include "runtimes/v8/engine.h"

/* From the weakest evidence to the strongest. */
enum v8_leaf_state {
    V8_LEAF_UNKNOWN,
    V8_LEAF_JUMPS_AWAY, /* as a tail call does, but a switch too */
    V8_LEAF_CALLS,      /* before it has built a frame, so it has one */
    V8_LEAF_RETURNS,
    V8_LEAF_BUILDS_FRAME,
    V8_LEAF_LEAVES_FRAME,
};

/* Follows the instructions from an address, within the code that starts at `start`. */
enum v8_leaf_state v8_examine_leaf(const struct v8_engine *engine, uint64_t address, uint64_t start,
                                   uint64_t size);

/*
 * Goes on from an address, taking no branch. Appends, in order, where each call returns to, and
 * where each branch leads that would leave the code.
 */
void v8_list_stops(const struct v8_engine *engine, uint64_t address, uint64_t start, uint64_t size,
                   u64_vector *stops);
