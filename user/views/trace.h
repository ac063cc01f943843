/*
 * Chrome trace events, for Perfetto. Each thread's stacks are nested slices, under a slice for its
 * state where samples have one, and each process has a counter of the CPUs that it used.
 * Time counts from the profile's start. Samples without a time are left out.
 * A trace that would be too large to open is drawn on a coarser grid of time, with a warning.
 */
#pragma once

#include <stdio.h>

#include "views/view.h"

int trace_write(const struct view *view, FILE *stream);
