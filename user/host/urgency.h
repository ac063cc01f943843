/*
 * Gets bpfprof a share of the CPU on a host where hundreds of threads want it.
 *
 * Its work is no more for that. But with an equal share it would take minutes over a second's work,
 * while samples pile up and a user waits.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

bool urgency_is_raised(pid_t thread);

/* OVERLOAD_NICENESS brings the lowest real-time priority with it, where that is allowed. */
bool urgency_set(pid_t thread, int niceness);

/*
 * Gives the calling thread the highest priority while many times more threads can run than there
 * are CPUs, and otherwise its usual one. A priority that the user chose is left alone.
 */
void urgency_follow_load(int usual_niceness);
