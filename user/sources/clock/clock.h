/* Time on a CPU, by sampling whatever runs when the CPU's clock ticks. */
#pragma once

#include "sources/source.h"

extern const struct trigger clock_trigger;

static inline int64_t clock_period(const struct capture_options *options)
{
    return SECOND / options->rate;
}
