/* The part of the contract that concerns Go's runtime. */
#pragma once

#include "types.h"

/* Where a process's runtime keeps things. All zeroes in a process that has no Go. */
struct go_process {
    __u64 is_present;
};

/* What one walk has learnt about the runtime so far. All zeroes at the leaf. */
struct go_walk {
    __u64 unused;
};

/* The BPF side's working space. */
struct go_scratch {
    __u64 unused;
};
