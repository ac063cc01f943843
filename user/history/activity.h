/* Time by process and by service over a range of history, for a chart. It goes by the headers. */
#pragma once

#include "history/history.h"

struct activity_request {
    struct stretch range; /* clipped to what there is, and divided into a few hundred steps */
    int64_t finest_step;
    const char *sample_type; /* NULL for the newest in the range */
    const char *pinned;      /* a process or service to list however little it did, or "" */
};

/* Writes the Activity of serve/home/api.js. */
void activity_write_json(const struct history *history, const struct activity_request *request,
                         FILE *stream);
