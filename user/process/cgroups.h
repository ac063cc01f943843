/* Version 2 cgroups: the kernel names one by an ID, and people by a path. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/log.h"
#include "base/table.h"

enum {
    CONTAINER_ID_LENGTH = 64
};

/* All zeroes is an empty one. */
struct cgroups {
    struct table paths;
    char *mount_point; /* "" when none is mounted */
    char *mount_root;  /* the cgroup that is mounted there */
    int64_t next_scan;
};

void cgroups_deinit(struct cgroups *cgroups);

/* Takes a path as /proc/PID/cgroup gives it, or one under the mount point. */
int cgroups_find_id(struct cgroups *cgroups, const char *path, uint64_t *id, struct error *error);

/* `member` is a task that was in it. "" if it is not known. Valid until the next call. */
const char *cgroups_find_path(struct cgroups *cgroups, uint64_t id, pid_t member);

/* The innermost Docker, containerd, CRI-O or Podman ID in a cgroup's path. */
bool cgroup_container_id(const char *path, char id[CONTAINER_ID_LENGTH + 1]);

/* The innermost service or scope in a cgroup's path, but for a container's own; or NULL. To free.
 */
char *cgroup_systemd_unit(const char *path);
