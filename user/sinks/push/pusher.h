/*
 * The pusher: a process without privileges that alone holds the credentials and talks to the store.
 * It takes pieces from its parent for as long as that lives, whatever the store is doing.
 */
#pragma once

#include "serve/link.h"
#include "sinks/push/push_options.h"
#include "sinks/push/status.h"

/* How long it goes on after the last piece of `serve`. */
#define PUSHER_FAREWELL_SECONDS 5

/* Goes with a descriptor of the piece as pprof. */
struct pusher_message {
    struct stretch time;
    uint64_t ends_interval;
};

/* What `serve` adds. All zeroes is one profile, and an exit status that says how it went. */
struct pusher_schedule {
    int64_t interval;
    size_t backlog_size;
    bool has_files; /* which are asked for on the link's first file socket */
    int bookmark_file;
};

struct pusher_setup {
    const struct push_options *options;
    struct pusher_schedule schedule;
    struct push_status *status;
    struct link link;
    pid_t parent;
    int64_t started_at; /* Unix nanoseconds; what is sampled later comes over the link */
};

/* Runs in a new process, and returns its exit status. It sends one byte once it is ready. */
int pusher_main(const struct pusher_setup *setup);
