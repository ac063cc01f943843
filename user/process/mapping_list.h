/* Brings a process's mappings into line with its list in /proc, for what no event has told of. */
#pragma once

#include "process/processes.h"

struct list_reader {
    const struct target_reader *targets;
    /*
     * Applies all the events up to now. They tell whether what was read is still of this process,
     * and which of it came later.
     */
    void (*catch_up)(void *context);
    void *context;
};

/* Does nothing unless the process is unread. */
void process_read(struct process *process, const struct list_reader *reader);

/*
 * No event tells of munmap or mremap, but they show in the kernel's count of pages of code. This
 * takes a sample's count, and returns whether /proc should be read again.
 */
bool process_may_have_lost_code(struct process *process, int64_t time, uint32_t code_pages);

/*
 * For that, and for when a stack at `time` has led out of all known code. Returns whether /proc
 * has shown any change. It is not read often.
 */
bool process_read_again(struct process *process, int64_t time, const struct list_reader *reader);
