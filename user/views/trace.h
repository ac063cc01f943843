/*
 * Chrome trace events, for Perfetto. Each thread's stacks are nested slices, under a slice for its
 * state where samples have one, and each process has a counter of the CPUs that it used.
 * Time counts from the profile's start. Samples without a time are left out.
 */
#pragma once

#include <stdio.h>

#include "profile/profile.h"

int trace_write(const struct profile *profile, FILE *stream);
