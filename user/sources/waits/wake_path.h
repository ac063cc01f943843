/* Reads a waker's kernel stack: whether it is a task or an interrupt, and what it brought. */
#pragma once

#include "base/table.h"
#include "capture/sample.h"
#include "symbols/kernel/kallsyms.h"

enum wake_cause {
    WOKEN_OTHERWISE,
    WOKEN_BY_NETWORK, /* any socket */
    WOKEN_BY_DISK,
    WOKEN_BY_TIMER,
};

struct wake_path {
    bool is_known; /* not if the kernel hides its names */
    bool is_interrupt;
    enum wake_cause cause;
    /* Its frames, without the tracing code and whatever an interrupt came in. */
    size_t first;
    size_t end;
};

/* All zeroes is a new one. */
struct wake_path_reader {
    bool is_prepared;
    struct kernel_lookup *lookup;
    struct kallsyms list; /* without a lookup */
    struct table roles;   /* by address */
};

void wake_path_reader_deinit(struct wake_path_reader *reader);
struct wake_path wake_path_read(struct wake_path_reader *reader, const struct frame_list *frames);
