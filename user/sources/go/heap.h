#pragma once

#include "observe/observer.h"

/* The Go half of `--mode alloc`: what the runtime's heap profile gains. */
extern const struct observer go_alloc_observer;
