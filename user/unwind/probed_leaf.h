/* Where a thread is, if it was sampled while x86's kernel dealt with a probe's breakpoint. */
#pragma once

#include "unwind/stepper.h"

/* Moves the leaf's position to one that its code could have had without the probe. */
void probed_leaf_settle(struct stepper *stepper, const struct code_region *region,
                        struct walk_position *position);
