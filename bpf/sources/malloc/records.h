/* What the allocators' trigger tells user space besides samples. */
#pragma once

#include "include/records.h"

/* A block that was sampled has been freed. With a size: whatever was mapped there has gone. */
struct release_record {
    struct record_header header;
    struct malloc_block block;
    __u64 size;
};
