#include "sources/events/tracefs.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/mount.h>
#include <sys/syscall.h>

#include "base/file.h"

enum {
    LONGEST_LIST = 4 << 20
};

static int open_events_in(int directory, const char *path)
{
    int events = openat(directory, path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return events < 0 ? -errno : events;
}

int tracefs_open_events(void)
{
    int events = open_events_in(AT_FDCWD, "/sys/kernel/tracing/events");
    if (events >= 0)
        return events;
    AUTO_CLOSE int context = syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
    if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
        return -errno;
    AUTO_CLOSE int mount = syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0);
    return mount < 0 ? -errno : open_events_in(mount, "events");
}

static int read_file(int events, const char *path, byte_vector *contents)
{
    AUTO_CLOSE int file = openat(events, path, O_RDONLY | O_CLOEXEC);
    return file < 0 ? -errno : file_read_all(file, LONGEST_LIST, contents);
}

int tracefs_read_id(int events, const char *name, uint64_t *id)
{
    AUTO_FREE char *path = must_format("%s/id", name);
    if (strchr(name, '/') || !strchr(name, ':'))
        return -ENOENT;
    *strchr(path, ':') = '/';
    AUTO_VECTOR byte_vector contents = {0};
    int result = read_file(events, path, &contents);
    if (result == 0 && contents.count)
        *id = strtoull((const char *)contents.items, NULL, 10);
    return result;
}

bool tracefs_has_group(int events, const char *name)
{
    AUTO_FREE char *group = must_have(strndup(name, strcspn(name, ":")));
    AUTO_CLOSE int directory = strpbrk(group, "/.") ? -1 : open_events_in(events, group);
    return directory >= 0;
}

int tracefs_list(int events, byte_vector *names)
{
    return read_file(events, "../available_events", names);
}
