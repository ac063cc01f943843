/*
 * The worker that opens files, as bpfprof asks it to. It keeps bpfprof's privileges, and reads no
 * more of a file than it takes to copy it. Every request gets one reply.
 */
#pragma once

#include "files/target_file.h"
#include "process/processes.h"

extern const struct worker_kind opener_kind;

#define OPENER_LIMITS ((struct worker_limits){10 * SECOND, 2 * SECOND})

enum open_request_type {
    OPEN_MAPPED_FILE,  /* a mapped_file_query, the path, and for each other root its identity */
    EXAMINE_PROCESS,   /* a PID; the reply has its root and its moved code, and no file */
    OPEN_BINARY,       /* a path, in the root that comes along if one does */
    OPEN_ANY_FILE,     /* the same */
    OPEN_FIRST_BINARY, /* several such paths, each after whether it is in that root */
    COMPARE_FILES,     /* see opener_ask_for_comparison */
};

struct mapped_file_query {
    pid_t pid;
    struct ancestors ancestors;
    uint32_t is_program;
    uint64_t start;
    uint64_t end;
    dev_t device;
    uint64_t inode;
    uint64_t generation;
    int64_t seen_at;
    uint64_t offset;
    uint64_t image_address; /* these two are as in a mapped_file */
    uint64_t fingerprint;
};

/* The path follows, and a process's moved_code. The descriptors are the envelope, the handle, and
 * the root's two. */
struct open_reply {
    int result; /* -ENOEXEC if a binary was asked for, and it is not ELF */
    enum file_system file_system;
    struct stat status;
    uint64_t fingerprint;
    uint64_t image_offset;
    uint64_t root_identity;
    dev_t root_device;
    bool has_handle;
    bool is_link; /* the path's last part was a symbolic link */
};

/* A reply, read. */
struct opened_file {
    int result;
    struct target_file *file; /* NULL unless `result` is 0 */
    struct root *root;        /* borrowed */
    int handle;            /* with O_PATH, if its times can be asked for without waiting; or -1 */
    uint64_t image_offset; /* of the binary, in the file that was asked for */
    bool is_link;
    struct cursor moved_code; /* points into the reply */
};

void opener_ask_for_mapped_file(const struct mapped_file_query *query, const char *path,
                                const struct roots *roots, struct message *request);
void opener_ask_about_process(pid_t pid, struct message *request);
void opener_ask_for_path(enum open_request_type type, const struct root *root, const char *path,
                         struct message *request);

/* Opens the first file that is where a binary's debug file may be. `directories` may be NULL. */
void opener_ask_for_debug_file(const struct target_file *file, const char *debug_link,
                               const text_vector *directories, struct message *request);

/* The reply is one byte: whether `original`, with its names, can stand for `copy`. */
void opener_ask_for_comparison(const struct target_file *copy, const struct target_file *original,
                               const char *debug_link, struct message *request);

/* A root that the reply tells of is added to `roots`. Otherwise the file is in `asked_root`. */
struct opened_file opener_read_reply(struct received *reply, struct roots *roots,
                                     struct root *asked_root);
void opened_file_deinit(struct opened_file *opened);

/*
 * `seen_at` is on CLOCK_MONOTONIC. A time that has not come yet was set by another clock, or before
 * this one was put back, and says nothing.
 */
static inline bool is_later_than(struct timespec file_time, int64_t seen_at)
{
    int64_t time = timespec_nanoseconds(file_time);
    return time > seen_at + clock_unix_offset() && time <= clock_read(CLOCK_REALTIME);
}

static inline bool was_written_after(const struct stat *status, int64_t seen_at)
{
    return is_later_than(status->st_mtim, seen_at) && is_later_than(status->st_ctim, seen_at);
}
