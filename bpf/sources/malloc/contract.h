/* The part of the contract that concerns native allocators. */
#pragma once

#include "types.h"

#define MALLOC_MOST_LIVE (1 << 17)
#define MALLOC_MOST_THREADS 8192

/* A probed function, by what its arguments mean. */
enum malloc_role {
    ROLE_MALLOC = 1,          /* size */
    ROLE_CALLOC = 2,          /* count, size */
    ROLE_REALLOC = 4,         /* block, size */
    ROLE_MEMALIGN = 8,        /* alignment, size */
    ROLE_POSIX_MEMALIGN = 16, /* where to put the block, alignment, size */
    ROLE_FREE = 32,           /* block */
    ROLE_MMAP = 64,           /* address, size, protection, flags */
    ROLE_MREMAP = 128,        /* address, size, new size */
    ROLE_MUNMAP = 256,        /* address, size */
    ROLE_EXIT = 512,          /* of any that allocates */
};

struct malloc_settings {
    __u32 rate;
    __u32 period; /* bytes; or 0, to keep to the rate */
};

struct malloc_block {
    __u64 process; /* the kernel's own number for it */
    __u64 address;
};

struct malloc_details {
    struct malloc_block block;
    __u64 size;
    __u32 count; /* of allocations like it that it stands for */
    __u16 is_mapping;
    __u16 is_followed; /* its end will be reported */
};

struct malloc_scratch {
};
