/* The part of the contract that concerns the events of -e. */
#pragma once

#include "types.h"

#define MAX_EVENTS 8

struct events_settings {
    __u32 rate;
    __u32 period; /* or 0, to keep to the rate */
    /* These have a bit for each event. */
    __u32 paced_by_kernel;
    __u32 without_kernel_stack;
};

struct events_details {
    __u64 weight;
    __u64 event;
};

struct events_scratch {
};
