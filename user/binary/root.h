/*
 * A target's view of the file system, kept open so that its files can be found after it exits.
 * Reference-counted and safe to share between threads. NULL stands for the profiler's own root.
 */
#pragma once

#include <stdatomic.h>
#include <sys/types.h>

struct root {
    atomic_int references;
    int directory;
    int mount_namespace; /* held so that the mounts under `directory` outlive the target; or -1 */
};

int root_open(pid_t task, struct root **root);
struct root *root_retain(struct root *root);
void root_release(struct root *root);

/*
 * Opens a regular file for reading, and returns its descriptor. No symbolic link leads out of the
 * root. A FIFO or a device is refused with -EINVAL without being opened.
 */
int root_open_file(const struct root *root, const char *path);

/* The same care for a path of the profiler's own that may be a link in /proc. */
int open_regular_file(const char *path);
