/*
 * Keeps a CPU's clock out of step with every program, and its count of ticks true.
 *
 * With a fixed period, a program that repeats itself at that period, or at a multiple or a fraction
 * of it, is always seen at the same point. So the clock runs a little fast or slow, by a random one
 * to two ticks in each stretch of a quarter of a second or more, and its ticks slide across all of
 * such a cycle. It runs fast when it is behind the nominal rate and slow when it is ahead, so every
 * sample can weigh the nominal period.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* All zeroes is a clock that has not started. */
struct pace {
    int64_t period;
    int64_t since; /* when the clock last began its period afresh */
    double behind; /* in ticks */
};

/* Whether the clock should begin afresh now, with the new `period`. `chance` is from 0 to 1. */
bool pace_update(struct pace *pace, int64_t nominal_period, int64_t now, double chance);
