/* One sample's user stack, from the kernel's frames and the general walker's. */
#pragma once

#include "capture/collector.h"

/* `process` is NULL if its events were lost. `known` is NULL if the stack has no ID. */
struct recorded_stack user_stack_record(struct collector *collector, struct process *process,
                                        struct raw_sample *sample, struct known_stack *known);
