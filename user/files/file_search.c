#include "files/file_search.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include "base/file.h"
#include "base/hash.h"
#include "files/sameness.h"

enum {
    COMPARED_PAGES = 64
};

/* From the kernel's cache alone, since a root on a stalled mount can hold files that are not. */
static uint64_t identify_root(pid_t task, dev_t *device)
{
    char path[64];
    struct statx directory;
    struct stat namespace;
    snprintf(path, sizeof(path), "/proc/%d/root", task);
    if (statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_INO, &directory) < 0)
        return 0;
    snprintf(path, sizeof(path), "/proc/%d/ns/mnt", task);
    if (stat(path, &namespace) < 0)
        return 0;
    *device = makedev(directory.stx_dev_major, directory.stx_dev_minor);
    return hash_combine(hash_combine(hash_combine(1, *device), directory.stx_ino),
                        namespace.st_ino);
}

struct open_root open_root_of(pid_t task)
{
    static uint64_t own_identity;
    struct open_root root = OWN_ROOT;
    own_identity = own_identity ?: identify_root(getpid(), &root.device);
    root.identity = identify_root(task, &root.device);
    char path[64];
    snprintf(path, sizeof(path), "/proc/%d/root", task);
    if (!root.identity || root.identity == own_identity ||
        (root.directory = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC)) < 0)
        return OWN_ROOT;
    snprintf(path, sizeof(path), "/proc/%d/ns/mnt", task);
    root.mount_namespace = open(path, O_RDONLY | O_CLOEXEC);
    return root;
}

void open_root_close(struct open_root *root)
{
    close_descriptor(&root->directory);
    close_descriptor(&root->mount_namespace);
}

int open_root_open_file(const struct open_root *root, const char *path)
{
    if (root->directory < 0)
        return file_open_regular(path);
    struct open_how how = {
        .flags = O_PATH | O_CLOEXEC,
        .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS,
    };
    return file_reopen_regular(syscall(SYS_openat2, root->directory, path, &how, sizeof(how)));
}

static bool is_same_inode(const struct mapped_file_query *file, int descriptor,
                          const struct stat *status)
{
    struct statfs system;
    if (fstatfs(descriptor, &system) < 0)
        return false;
    /* On these, stat and the mapping name different devices. An overlay may tag the inode too. */
    if (system.f_type == OVERLAYFS_SUPER_MAGIC)
        return (uint32_t)status->st_ino == (uint32_t)file->inode;
    if (status->st_ino != file->inode ||
        (status->st_dev != file->device && system.f_type != BTRFS_SUPER_MAGIC))
        return false;
    /* The generation tells a new file from a deleted one whose inode number it took. */
    long generation = 0;
    bool has_generations = system.f_type == EXT4_SUPER_MAGIC || system.f_type == XFS_SUPER_MAGIC ||
                           system.f_type == BTRFS_SUPER_MAGIC;
    return !file->generation || !has_generations ||
           ioctl(descriptor, FS_IOC_GETVERSION, &generation) < 0 ||
           (uint32_t)generation == (uint32_t)file->generation;
}

bool is_elf_file(int descriptor)
{
    char magic[SELFMAG];
    return pread(descriptor, magic, SELFMAG, 0) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) == 0;
}

/* A JIT that maps its code twice, to write it and to run it, keeps changing a file like this. */
static bool is_scratch_file(int descriptor, const struct stat *status)
{
    struct statfs system;
    return !is_elf_file(descriptor) && (!status->st_nlink || (fstatfs(descriptor, &system) == 0 &&
                                                              system.f_type == TMPFS_MAGIC));
}

enum route {
    THROUGH_PROCESS,
    BY_PATH_IN_ITS_ROOT,
    BY_PATH_ELSEWHERE,
};

/* Passes the descriptor through if it is of the file, and otherwise closes it. */
static int checked(const struct mapped_file_query *file, int opened, enum route route)
{
    AUTO_CLOSE int descriptor = opened;
    struct stat status;
    if (is_shortage(descriptor))
        return descriptor;
    if (descriptor < 0 || fstat(descriptor, &status) < 0 ||
        !is_same_inode(file, descriptor, &status))
        return -ENOENT;
    /* Another container can have another file with the same path and inode number. */
    if (route == BY_PATH_ELSEWHERE && status.st_dev != file->device)
        return -ENOENT;
    /* A running program cannot be written to. A copy that keeps an old time still moves ctime. */
    bool is_stale = route == THROUGH_PROCESS
                        ? !file->is_program && was_written_after(&status, file->seen_at)
                        : is_later_than(status.st_ctim, file->seen_at);
    return is_stale && !is_scratch_file(descriptor, &status) &&
                   file_fingerprint(descriptor, status.st_size) != file->fingerprint
               ? -ESTALE
               : TAKE(descriptor, -1);
}

static int open_map_file(pid_t task, uint64_t start, uint64_t end)
{
    char path[96];
    snprintf(path, sizeof(path), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, task, start, end);
    return file_open_regular(path);
}

static int open_through_task(pid_t task, const struct mapped_file_query *file, uint64_t start,
                             uint64_t end)
{
    char path[64];
    int descriptor = checked(file, open_map_file(task, start, end), THROUGH_PROCESS);
    if (descriptor >= 0)
        return descriptor;
    snprintf(path, sizeof(path), "/proc/%d/exe", task);
    return checked(file, file_open_regular(path), THROUGH_PROCESS);
}

bool file_matches_memory(pid_t task, const struct mapping_report *mapping, int descriptor)
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/%d/mem", task);
    AUTO_CLOSE int memory = open(path, O_RDONLY | O_CLOEXEC);
    uint8_t in_file[4096];
    uint8_t in_memory[sizeof(in_file)];
    uint64_t size = mapping->end - mapping->start;
    uint64_t stride = (size / sizeof(in_file) / COMPARED_PAGES + 1) * sizeof(in_file);
    for (uint64_t at = 0; at < size; at += stride) {
        ssize_t count = pread(descriptor, in_file, MIN(sizeof(in_file), size - at),
                              (off_t)(mapping->offset + at));
        if (count <= 0)
            return at > 0;
        if (pread(memory, in_memory, count, (off_t)(mapping->start + at)) != count ||
            memcmp(in_file, in_memory, count) != 0)
            return false;
    }
    return true;
}

/*
 * chmod and chown copy a file to an overlay's upper layer. The mapping stays of the lower file,
 * which can no longer be opened, and the copy may have another inode number.
 */
static int open_copied_up(pid_t task, const struct mapping_report *mapping)
{
    AUTO_CLOSE int descriptor = open_map_file(task, mapping->start, mapping->end);
    struct statfs system;
    return descriptor >= 0 && fstatfs(descriptor, &system) == 0 &&
                   system.f_type == OVERLAYFS_SUPER_MAGIC &&
                   file_matches_memory(task, mapping, descriptor)
               ? TAKE(descriptor, -1)
               : -ENOENT;
}

/* map_files goes by exact ranges, and the kernel may have split or merged the one reported. */
static int open_through_maps(pid_t task, const struct mapped_file_query *file)
{
    AUTO_VECTOR byte_vector contents = {0};
    if (procfs_read(task, "maps", &contents) < 0)
        return -ENOENT;
    struct mapping_report report;
    for (char *text = (char *)contents.items; procfs_next_mapping(&text, &report);) {
        if (report.inode != file->inode)
            continue;
        int descriptor = open_through_task(task, file, report.start, report.end);
        return descriptor == -ENOENT ? open_copied_up(task, &report) : descriptor;
    }
    return -ENOENT;
}

/* A brief process is gone, but its container most likely is not. */
static pid_t find_live_ancestor(const struct ancestors *ancestors)
{
    char program[PATH_MAX];
    pid_t task = 0;
    for (size_t i = 0; !task && i < ARRAY_COUNT(ancestors->pids) && ancestors->pids[i]; i++)
        task = procfs_find_live_thread(ancestors->pids[i], program);
    return task;
}

int file_search_open(const struct mapped_file_query *query, const char *path,
                     const struct open_root *others, size_t other_count, struct open_root *root)
{
    char program[PATH_MAX];
    pid_t task = procfs_find_live_thread(query->pid, program);
    int descriptor = task ? open_through_task(task, query, query->start, query->end) : -ENOENT;
    pid_t relative = task ?: find_live_ancestor(&query->ancestors);
    *root = relative ? open_root_of(relative) : OWN_ROOT;
    if (descriptor < 0 && relative)
        descriptor = checked(query, open_root_open_file(root, path), BY_PATH_IN_ITS_ROOT);
    if (descriptor < 0 && task)
        descriptor = open_through_maps(task, query);
    if (descriptor >= 0 || is_shortage(descriptor))
        return descriptor;

    if (!task) {
        open_root_close(root);
        *root = OWN_ROOT;
    }
    descriptor = checked(query, file_open_regular(path), BY_PATH_ELSEWHERE);
    for (size_t i = 0; descriptor < 0 && i < other_count; i++) {
        descriptor = checked(query, open_root_open_file(&others[i], path), BY_PATH_ELSEWHERE);
        if (descriptor >= 0 && !root->identity)
            root->identity = others[i].identity;
    }
    return descriptor;
}
