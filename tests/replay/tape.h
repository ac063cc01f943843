/*
 * A tape is all that one capture was told: by the kernel, and by reads of its targets. It is a
 * series of entries, each a tape_entry and then its bytes, padded to a multiple of eight. Only the
 * build that wrote a tape can read it. It holds the targets' stacks, so it is for tests alone.
 */
#pragma once

#include <limits.h>

#include "records.h"

enum tape_entry_kind {
    TAPE_RECORD,     /* from the BPF ring */
    TAPE_TASK_EVENT, /* from a perf ring */
    TAPE_SLEEPER,    /* a miss_record, a sample_record, its frames and its details */
    TAPE_MAPS,       /* PATH_MAX bytes with the program's path, and the text */
    TAPE_PAGE,
    TAPE_RUN, /* a tape_run; it comes last */
};

struct tape_entry {
    __u32 kind;
    __u32 size;
    __s64 time;    /* when it was written */
    __s64 task;    /* that was read */
    __u64 address; /* of a page */
};

struct tape_run {
    char source[32];
    __s64 started_at;
    __s64 stopped_at;
    __u32 rate;
    __s32 launched_pid;
};
