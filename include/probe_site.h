/* What a probe's program is told of the instruction that it was placed on. */
#pragma once

#include "types.h"

#define SITE_ALWAYS 16
#define SITE_RESULT_IS_ZERO 255
#define PROBE_SLOTS 4

union probe_site {
    __u64 cookie;
    struct {
        __u16 role;         /* whatever the trigger's plan made it */
        __s16 stack_offset; /* from the stack pointer to the one that the function began with */
        /* At an exit, the function will return this word of the saved registers plus the addend, */
        __s16 result_addend;
        __u8 result_word;
        /* if this condition code holds. Otherwise it goes on. */
        __u8 condition : 7;
        __u8 is_stepped : 1; /* the kernel cannot emulate the instruction, and traps twice */
    };
};

/* How a site is found on a kernel that cannot hand a program a cookie. */
struct probe_site_key {
    __u64 file_offset;
    char descriptor[8]; /* what follows PROBE_PATH_PREFIX in the path that was probed */
};

#define PROBE_PATH_PREFIX "/proc/self/fd/"
