/* The part of the contract that concerns whoever ends a sleep. It goes with the waits. */
#pragma once

#include "types.h"

struct wakers_settings {
    __u32 wants_stacks;
};

struct wakers_scratch {
    __u32 unused;
};

/* The sample is of the waker, and its time is the `woken` of the wait that it ended. */
struct wakers_details {
    __u32 woken_tid;
    __u32 is_target;
};
