/* The part of the contract that concerns Go programs whose heap sampling is off. */
#pragma once

#include "types.h"

/* The role of the site for a large object. Any other is where on the stack the span's class is. */
#define REFILLS_ROLE_LARGE 1

struct refills_settings {
    __u32 rate;
};

struct refills_details {
    __u64 bytes;
    __u32 count;      /* of those like it that it stands for */
    __u32 span_class; /* 0 for a large object */
};

struct refills_scratch {
};
