/*
 * The scheduler's tracepoints, which time every wait of the target threads, and the sweep.
 *
 * A sweep accounts for the waits that are still going on, and starts to track target threads that
 * have not been switched yet. A sleeping thread's stack is read from outside, which neither stops
 * nor wakes it.
 */
#pragma once

#include "sources/source.h"

extern const struct trigger waits_trigger;
/* It ends the sleeps that the other times, so neither goes without the other. */
extern const struct trigger wakers_trigger;
