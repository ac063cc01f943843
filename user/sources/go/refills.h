/* The probe for Go programs whose heap sampling is off: the trigger, and the source's part. */
#pragma once

#include "sources/source.h"

/* The first probes only programs that cannot read their heap profile, and the second any. */
extern const struct trigger refills_trigger;
extern const struct trigger forced_refills_trigger;

/* Tells the user that a probe was placed. The forced trigger does so by itself. */
void refills_announce(void);

void refills_weigh(const struct source_run *run, const struct raw_sample *sample,
                   struct recorded_sample recorded);
