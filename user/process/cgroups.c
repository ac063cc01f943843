#include "process/cgroups.h"

#include <errno.h>
#include <fnmatch.h>
#include <fts.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "process/procfs.h"

enum {
    MAX_REMEMBERED = 16384
};

static void forget_paths(struct cgroups *cgroups)
{
    table_for_each(entry, &cgroups->paths)
        free(entry->pointer);
    table_deinit(&cgroups->paths);
}

void cgroups_deinit(struct cgroups *cgroups)
{
    forget_paths(cgroups);
    free(cgroups->mount_point);
    free(cgroups->mount_root);
}

static bool find_mount(struct cgroups *cgroups)
{
    if (cgroups->mount_point)
        return *cgroups->mount_point;
    AUTO_VECTOR byte_vector contents = {0};
    char *text = procfs_read(getpid(), "mountinfo", &contents) < 0 ? NULL : (char *)contents.items;
    for (char *line; (line = strsep(&text, "\n"));) {
        if (strstr(line, " - cgroup2 ") &&
            sscanf(line, "%*s %*s %*s %ms %ms", &cgroups->mount_root, &cgroups->mount_point) == 2) {
            if (strcmp(cgroups->mount_root, "/") == 0)
                *cgroups->mount_root = '\0';
            return true;
        }
    }
    cgroups->mount_point = must_strdup("");
    return false;
}

/* A cgroup's ID is the inode number of its directory. */
static uint64_t id_of_directory(const char *path)
{
    struct statfs system;
    struct stat status;
    bool is_cgroup = statfs(path, &system) == 0 && system.f_type == CGROUP2_SUPER_MAGIC &&
                     stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    return is_cgroup ? status.st_ino : 0;
}

static uint64_t id_of_path(const struct cgroups *cgroups, const char *path)
{
    size_t root_length = strlen(cgroups->mount_root);
    if (strncmp(path, cgroups->mount_root, root_length) == 0)
        path += root_length;
    AUTO_FREE char *directory = must_format("%s/%s", cgroups->mount_point, path);
    return id_of_directory(directory);
}

int cgroups_find_id(struct cgroups *cgroups, const char *path, uint64_t *id, struct error *error)
{
    if (!find_mount(cgroups))
        return error_set(
            error, -ENOENT,
            "cgroup v2 is not mounted; mount it with 'mount -t cgroup2 none DIR', or use -p");
    uint64_t found = id_of_path(cgroups, path);
    if (!found)
        found = id_of_directory(path);
    if (!found)
        return error_set(
            error, -ENOENT,
            "no v2 cgroup '%s' under %s; the '0::' line of /proc/PID/cgroup names a process's",
            path, cgroups->mount_point);
    *id = found;
    return 0;
}

static void remember(struct cgroups *cgroups, uint64_t id, const char *path)
{
    struct table_entry *entry = table_insert(&cgroups->paths, id);
    free(entry->pointer);
    entry->pointer = must_strdup(path);
}

static bool ask_member(struct cgroups *cgroups, uint64_t id, pid_t member)
{
    AUTO_VECTOR byte_vector contents = {0};
    char *text = procfs_read(member, "cgroup", &contents) < 0 ? NULL : (char *)contents.items;
    for (char *line; (line = strsep(&text, "\n"));) {
        if (!starts_with(line, "0::"))
            continue;
        /* The task may have moved. A cgroup that is out of our sight cannot be checked. */
        uint64_t found = find_mount(cgroups) ? id_of_path(cgroups, line + 3) : 0;
        if (found && found != id)
            return false;
        remember(cgroups, id, line + 3);
        return true;
    }
    return false;
}

static void scan(struct cgroups *cgroups)
{
    char *paths[] = {cgroups->mount_point, NULL};
    FTS *tree = fts_open(paths, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT | FTS_XDEV, NULL);
    for (const FTSENT *entry; tree && (entry = fts_read(tree));) {
        if (entry->fts_info != FTS_D)
            continue;
        AUTO_FREE char *path = must_format("%s%s", cgroups->mount_root,
                                           entry->fts_path + strlen(cgroups->mount_point));
        remember(cgroups, entry->fts_ino, *path ? path : "/");
    }
    if (tree)
        fts_close(tree);
}

const char *cgroups_find_path(struct cgroups *cgroups, uint64_t id, pid_t member)
{
    if (!table_find(&cgroups->paths, id)) {
        if (cgroups->paths.count >= MAX_REMEMBERED)
            forget_paths(cgroups);
        int64_t start = clock_read(CLOCK_MONOTONIC);
        if (!ask_member(cgroups, id, member) && find_mount(cgroups) && start > cgroups->next_scan) {
            scan(cgroups);
            /* However large the tree, scanning it takes at most a hundredth of the time. */
            cgroups->next_scan = start + 100 * (clock_read(CLOCK_MONOTONIC) - start);
        }
    }
    const char *path = table_get_pointer(&cgroups->paths, id);
    return path ? path : "";
}

bool cgroup_container_id(const char *path, char id[CONTAINER_ID_LENGTH + 1])
{
    bool is_found = false;
    for (const char *at = path; *at;) {
        size_t length = strspn(at, "0123456789abcdef");
        /* The ID also names the cgroup of conmon, which watches a container from outside. */
        bool is_monitor = at - path >= 7 && starts_with(at - 7, "conmon-");
        if (length == CONTAINER_ID_LENGTH && (at == path || strchr("/-:", at[-1])) &&
            strchr("/.", at[length]) && !is_monitor) {
            snprintf(id, CONTAINER_ID_LENGTH + 1, "%.*s", CONTAINER_ID_LENGTH, at);
            is_found = true;
        }
        at += length ? length : 1;
    }
    return is_found;
}

char *cgroup_systemd_unit(const char *path)
{
    AUTO_FREE char *copy = must_strdup(path);
    const char *unit = NULL;
    for (char *rest = copy, *part; (part = strsep(&rest, "/"));) {
        char container[CONTAINER_ID_LENGTH + 1];
        if (fnmatch("?*.@(service|scope)", part, FNM_EXTMATCH) == 0 &&
            !cgroup_container_id(part, container))
            unit = part + (*part == '_'); /* which systemd puts before a name that could clash */
    }
    return unit ? must_strdup(unit) : NULL;
}
