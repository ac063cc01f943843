#include "binary/root.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/memory.h"

int root_open(pid_t task, struct root **root)
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/%d/root", task);
    int directory = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0)
        return -errno;
    snprintf(path, sizeof(path), "/proc/%d/ns/mnt", task);
    *root = must_calloc(1, sizeof(**root));
    **root = (struct root){1, directory, open(path, O_RDONLY | O_CLOEXEC)};
    return 0;
}

struct root *root_retain(struct root *root)
{
    if (root)
        root->references++;
    return root;
}

void root_release(struct root *root)
{
    if (!root || --root->references > 0)
        return;
    close_descriptor(&root->directory);
    close_descriptor(&root->mount_namespace);
    free(root);
}

/* Takes the result of an O_PATH open. Merely opening a device can set it off, so look first. */
static int reopen_if_regular(int opened)
{
    if (opened < 0)
        return -errno;
    AUTO_CLOSE int handle = opened;
    struct stat status;
    if (fstat(handle, &status) < 0)
        return -errno;
    if (!S_ISREG(status.st_mode))
        return -EINVAL;
    char path[64];
    snprintf(path, sizeof(path), "/proc/self/fd/%d", handle);
    /* Without O_NONBLOCK, a lease held by the file's owner would stall the open. */
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return descriptor < 0 ? -errno : descriptor;
}

int open_regular_file(const char *path)
{
    return reopen_if_regular(open(path, O_PATH | O_CLOEXEC));
}

int root_open_file(const struct root *root, const char *path)
{
    if (!root)
        return open_regular_file(path);
    struct open_how how = {
        .flags = O_PATH | O_CLOEXEC,
        .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS,
    };
    return reopen_if_regular(syscall(SYS_openat2, root->directory, path, &how, sizeof(how)));
}
