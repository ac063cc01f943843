/*
 * The parser boundary, as a worker sees it.
 *
 * Any user of the host can have bpfprof read a file of their making, on a file system of their
 * making. So only workers touch such files. A worker is a process that answers one request at a
 * time, and can be killed at any moment.
 *
 *   - A worker that parses has no privileges, opens nothing, and has limits on memory and time.
 *     It gets descriptors and addresses, and never a target's memory.
 *   - A worker that opens files keeps bpfprof's privileges, and parses nothing.
 *   - A request carries all that it needs, since a new worker may take over between any two.
 *
 * To add a request: give it a type and a struct of plain numbers in the protocol's header, answer
 * it in the kind's `serve`, and check every field of the reply where it is read.
 */
#pragma once

#include "sandbox/channel.h"

/* Reserved in every protocol, for what a worker logs. */
#define MESSAGE_LOG UINT32_MAX

struct worker_kind {
    const char *name; /* as ps shows it: at most 15 bytes */
    bool keeps_privileges;
    bool is_urgent;        /* samples wait for it, so it runs at the draining thread's priority */
    uint64_t memory_limit; /* bytes, for one without privileges */
    /* Answers requests until the channel closes. */
    void (*serve)(struct channel *channel);
};
