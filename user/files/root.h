/*
 * A target's view of the file system, kept open so that its files can be found after it exits.
 * bpfprof only holds the descriptors, and hands them to an opener. A root is reference-counted and
 * safe to share between threads. NULL stands for the profiler's own.
 */
#pragma once

#include <stdatomic.h>
#include <sys/types.h>

#include "base/table.h"

enum {
    ROOT_KNOWN_DEVICES = 4
};

struct root {
    atomic_int references;
    uint64_t identity;
    int directory;
    int mount_namespace; /* held so that the mounts under `directory` outlive the target; or -1 */
    dev_t devices[ROOT_KNOWN_DEVICES]; /* of files found in it lately; only `roots` uses them */
};

struct root *root_retain(struct root *root);
void root_release(struct root *root);

/* The distinct roots seen so far. All zeroes is an empty set. */
struct roots {
    struct table by_identity;
};

void roots_deinit(struct roots *roots);

/* Takes the descriptors, which may be negative for a known root. The result is borrowed. */
struct root *roots_add(struct roots *roots, uint64_t identity, int directory, int mount_namespace);

void root_note_device(struct root *root, dev_t device);
bool root_has_device(const struct root *root, dev_t device);

/* Closes those that nothing else holds, so that their containers can be taken down. */
void roots_prune(struct roots *roots);
