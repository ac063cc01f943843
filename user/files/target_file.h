/*
 * A file of a target's, open, as bpfprof itself knows it: who it is, and nothing of what is in it.
 * It is reference-counted, so the thread that unwinds and the thread that names share it.
 */
#pragma once

#include <errno.h>
#include <sys/stat.h>

#include "binary/binary.h"
#include "files/root.h"
#include "sandbox/worker.h"

enum file_system {
    FILE_SYSTEM_LOCAL,   /* it may be slow, but no process or server stands behind it */
    FILE_SYSTEM_OVERLAY, /* its layers can be anything */
    FILE_SYSTEM_REMOTE,  /* FUSE, NFS, and whatever is not known */
};

struct target_file {
    atomic_int references;
    uint64_t id; /* never reused within a run, so caches can key on it */
    char *path;  /* as the target knows it; it may no longer lead to this file */
    struct root *root;
    int envelope;   /* -1 if closed, and for the vDSO, which 64-bit processes share with bpfprof */
    bool is_closed; /* for lack of descriptors: it has to be found again by its path */
    struct target_file *_Atomic twin; /* a copy, in case this one is overwritten; or NULL */
    struct stat status;
    uint64_t fingerprint; /* see files/sameness.h; 0 if it was not taken */
    enum file_system file_system;
    build_id_text build_id; /* a worker reads it before the file is shared */
    int failure; /* why it could last not be named, or 0; -ESTALE if it was overwritten */
    _Atomic int64_t
        stalled_until; /* its file system did not answer, and is left alone until then */
};

/* Takes the envelope. */
struct target_file *target_file_create(const char *path, struct root *root, int envelope,
                                       const struct stat *status, enum file_system file_system);
struct target_file *target_file_create_vdso(void);
/* The same file, with the same ID, but holding no descriptor. */
struct target_file *target_file_create_closed(const struct target_file *open);
struct target_file *target_file_retain(struct target_file *file);
void target_file_release(struct target_file *file);

static inline void target_file_release_pointer(struct target_file **file)
{
    target_file_release(*file);
}
#define AUTO_TARGET_FILE CLEANUP(target_file_release_pointer)

/* With a build ID in it, a fingerprint tells a file that was only touched from a new build. */
static inline uint64_t target_file_lasting_fingerprint(const struct target_file *file)
{
    return file->build_id[0] ? file->fingerprint : 0;
}

void target_file_offer_twin(struct target_file *file, struct target_file *copy);

/* A failure that is the machine's and not the file's, so that it is worth trying after a pause. */
static inline bool is_shortage(int failure)
{
    return failure == -EMFILE || failure == -ENFILE || failure == -EUSERS ||
           failure == -ETOOMANYREFS || failure == -ENOBUFS;
}
#define RETRY_PAUSE (250 * MILLISECOND)

/* A disk gets more patience than a server, and is never taken for stalled as a whole. */
int64_t target_file_stall_time(const struct target_file *file);
uint64_t target_file_stall_group(const struct target_file *file);

/* Lower-case hex of no more than the longest length, or empty. */
bool is_build_id(const char *text);
/* Keeps a build ID that a worker read, if it is one. */
bool target_file_set_build_id(struct target_file *file, const char *text);

/* Hands the file to a worker, as part of a request. */
void target_file_put(const struct target_file *file, struct message *request);

/*
 * The worker's side of that. The descriptor is open only while a request lasts, so that closing a
 * stalled file cannot hang a request about another.
 */
struct handed_file {
    uint64_t id;
    const char *path;
    struct stat status;
    bool is_in_target_root;
    bool is_vdso;
    int descriptor;
};

struct handed_file handed_file_take(struct received *request);
void handed_file_close(struct handed_file *file);

/* The binary holds no descriptor. */
int handed_file_parse(const struct handed_file *file, struct binary **binary);
/* Whether it was written to since it was opened. A small file's copy never is. */
bool handed_file_has_changed(const struct handed_file *file);
/* False once the binary's image may hold other bytes than when the file was opened. */
bool handed_file_is_intact(const struct handed_file *file, const struct binary *binary);
