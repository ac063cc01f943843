/* What a frame of HotSpot's is called. */
#pragma once

#include "runtimes/hotspot/jvm.h"

/* As a generator's `name`. */
enum stack_end jvm_name_frame(struct jvm *jvm, const struct generated_frame *frame,
                              struct frame_naming *naming);
