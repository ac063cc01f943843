/* How the search for debug files gets at them. A descriptor is the caller's; failure is an errno.
 */
#pragma once

#include <stdbool.h>

#include "base/vector.h"
#include "symbols/debuginfod.h"

typedef VECTOR(char *) path_vector;

struct file_access {
    /* -EINVAL if it is not a regular file, and -ENOEXEC if it is not ELF. */
    int (*open)(struct file_access *access, bool is_in_target_root, const char *path);
    /* Appends every file under the debug directories, for the caller to free. May be NULL. */
    void (*list)(struct file_access *access, path_vector *paths);
    /* Also gives the file's place in the cache, for the caller to free. May be NULL. */
    int (*download)(struct file_access *access, enum download_kind kind, const char *build_id,
                    const char *name, char **path);
};
