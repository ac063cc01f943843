/*
 * Accounts for the waits that are still going on, and starts to track target threads that have not
 * been switched yet. A sleeping thread's stack is read from outside, which neither stops nor wakes
 * it; the stack counts only if the thread has not run meanwhile.
 */
#pragma once

#include "capture/collector.h"

/* Calls `between_batches` often, since thousands of threads take a while. */
int sweep_threads(struct collector *collector, void (*between_batches)(void *context),
                  void *context);
