/*
 * The general walker's step over a frame of HotSpot's. Where a frame is not as its header says, it
 * tries each rule that might hold, and takes the first that leads to a true call.
 */
#pragma once

#include "runtimes/hotspot/jvm.h"

/* As a generator's `step`. */
enum stack_end jvm_step(struct jvm *jvm, struct snapshot *snapshot, struct walk_position *position,
                        struct generated_step *step);
