#pragma once

#include "observe/observer.h"
#include "sources/source.h"

extern const struct source heap_source;
/* What the runtime's heap profile gains, and all that it has counted since the program began. */
extern const struct source go_alloc_source, go_past_alloc_source;

/* The first of those, for use beside probes: it says nothing of targets that keep no profile. */
extern const struct observer go_quiet_alloc_observer;
