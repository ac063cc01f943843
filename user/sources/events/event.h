/* What a name given to -e stands for, and whether this host has it. */
#pragma once

#include <limits.h>
#include <linux/perf_event.h>

#include "base/log.h"
#include "host/findings.h"

enum {
    EVENT_NAME_SIZE = 512
};

enum event_kind {
    EVENT_SOFTWARE, /* BPF sees each one, and picks its samples */
    EVENT_COUNTER,  /* it interrupts when it has counted enough */
    EVENT_TRACEPOINT,
    EVENT_FUNCTION,
};

struct event {
    char name[EVENT_NAME_SIZE]; /* as given, which is also its sample type */
    const char *unit;
    enum event_kind kind;
    struct perf_event_attr attributes; /* without a period */
    char file[PATH_MAX];               /* of a function, or empty for any */
    const char *function;              /* in `name` */
};

/* Of a function, it checks only that the name could be one. */
int event_find(const char *name, struct event *event, struct error *error);

/* Opens it, disabled, for the calling thread. */
int event_open_here(const struct event *event);

/* A finding for each kind of event. */
void events_describe_host(finding_vector *findings);
/* Every event that this host has, one to a line. */
void events_list(FILE *stream);
