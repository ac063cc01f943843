/* The general walker's step over a frame of V8's. */
#pragma once

#include "runtimes/v8/engine.h"

/* As a generator's `step`. */
enum stack_end v8_step_frame(void *instance, struct snapshot *snapshot,
                             struct walk_position *position, struct generated_step *step);
