/* One line on stderr that is rewritten as work goes on. Silent unless stderr is a terminal. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct progress {
    bool is_enabled;
    bool is_shown;
    int64_t next_update; /* of a slow task; nothing is shown of one that ends within a second */
};

void progress_init(struct progress *progress, bool is_quiet);
__attribute__((format(printf, 2, 3))) void progress_show(struct progress *progress,
                                                         const char *format, ...);
void progress_clear(struct progress *progress);

void progress_begin_task(struct progress *progress);
/* A naming_progress callback for a struct progress. */
void progress_of_task(void *progress, const char *activity, uint64_t done, uint64_t total);
