/* Shows a test all that the kernel tells a capture, in order, so that it can be replayed. */
#pragma once

#include "capture/sample.h"

struct input_tap {
    void (*on_record)(struct input_tap *tap, struct span record);
    void (*on_task_event)(struct input_tap *tap, struct span record);
    void (*on_sleeper)(struct input_tap *tap, const struct raw_sample *sample);
};
