/*
 * The sampler's threads that read Go processes when the web process asks. They read only the
 * server's own targets, and place no probe.
 */
#pragma once

#include "session/session_options.h"

enum inspection_kind {
    INSPECT_LIST, /* the Go processes, as JSON */
    INSPECT_PROFILE,
    INSPECT_CANCEL, /* the one that has this serial number */
};

struct inspection_request {
    uint64_t kind;
    uint64_t serial;
    uint64_t profile; /* an index into go_served_profiles */
    uint64_t pid;
    uint64_t seconds; /* 0 for a snapshot */
};

/* Unless it failed, a descriptor of its bytes comes along. */
struct inspection_answer {
    uint64_t serial;
    int64_t result; /* -EBUSY, -ESRCH for no such target, or any other negative errno */
    char process[64];
    struct error error;
};

struct inspector;

/* The options and the socket must outlive it. */
int inspector_start(const struct session_options *options, int socket, struct inspector **inspector,
                    struct error *error);
/* Cuts short what is under way. Accepts NULL. */
void inspector_stop(struct inspector *inspector);
