/* Says what a frame of V8's was running. bpf/runtimes/v8/contract.h has the parts of a frame. */
#pragma once

#include "runtimes/v8/engine.h"

/* As a generator's `name`. */
enum stack_end v8_name_frame(void *instance, const struct generated_frame *frame,
                             struct frame_naming *naming);
