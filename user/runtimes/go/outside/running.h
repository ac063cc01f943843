/*
 * The stack of a goroutine that is running. Its registers are in no memory, so a clock is set on
 * its thread for one sample, as for a CPU profile.
 */
#pragma once

#include "runtimes/go/outside/stacks.h"

/* Fails if the thread took no sample on this goroutine's stack by the deadline. */
bool go_running_stack(struct go_program *process, struct goroutine *goroutine, int64_t deadline,
                      struct go_stack *stack);
