/*
 * All that passes between the sampler, which has privileges, and the web process, which has none.
 *
 * The sampler believes nothing that it is sent. It takes only fixed-size messages, never a
 * descriptor, and never waits for the other side to read.
 */
#pragma once

#include "capture/stats.h"
#include "history/piece.h"
#include "serve/recordings.h"

/* Each worker of the web process has a socket of its own, over which it asks for files. */
enum {
    WORKER_COUNT = 5
};

/* One side's ends. */
struct link {
    int socket;
    int inspector_socket; /* for the messages of inspector.h */
    int file_sockets[WORKER_COUNT];
};

enum sampler_request_kind {
    REQUEST_STATUS,
    REQUEST_PIECE, /* all that has been sampled up to now */
    REQUEST_SAVE_RECORDINGS,
};

/* From the web process. Its first says that it has given up its privileges. */
struct sampler_request {
    uint64_t kind;
    uint64_t serial;
    struct recordings recordings; /* for REQUEST_SAVE_RECORDINGS */
};

struct sampler_status {
    uint64_t status_serial; /* the last request of each kind that has been met */
    uint64_t piece_serial;
    struct stretch piece; /* of the piece that comes along as a descriptor, if one does */
    struct capture_stats stats;
    char sample_type[32];
    int64_t cpu_time;
    uint64_t resident_bytes;
    int64_t summarizer_cpu_time;
    uint64_t history_files;
    uint64_t history_summaries;
    uint64_t history_bytes;
    uint64_t history_failures;
    char history_problem[256]; /* empty while writing works */
};

int link_create(struct link *sampler, struct link *web);
void link_close(struct link *link);

/* Never blocks. `descriptor` goes along unless it is negative. */
int link_send(int socket, const void *message, size_t size, int descriptor);

/*
 * Takes a message of exactly this size, or fails with -EBADMSG, -EAGAIN, or -EPIPE once the other
 * side is gone. `*descriptor` is -1 if none came; given NULL, the kernel discards any.
 */
int link_receive(int socket, void *message, size_t size, bool waits, int *descriptor);
