#include "process/file_search.h"

#include <elf.h>
#include <errno.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/vfs.h>

#include "base/clock.h"
#include "binary/binary.h"

static bool is_after_mapping(const struct mapped_file *file, struct timespec time)
{
    return timespec_nanoseconds(time) > file->seen_at + clock_unix_offset();
}

bool was_written_after_mapping(const struct mapped_file *file, const struct stat *status)
{
    return is_after_mapping(file, status->st_mtim) && is_after_mapping(file, status->st_ctim);
}

static bool is_same_inode(const struct mapped_file *file, int descriptor, const struct stat *status)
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

enum route {
    THROUGH_PROCESS,
    BY_PATH_IN_ITS_ROOT,
    BY_PATH_ELSEWHERE,
};

/* Passes the descriptor through if it is of the file, and otherwise closes it. */
static int checked(const struct mapped_file *file, int opened, enum route route)
{
    AUTO_CLOSE int descriptor = opened;
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status) < 0 ||
        !is_same_inode(file, descriptor, &status))
        return -ENOENT;
    /* Another container can have another file with the same path and inode number. */
    if (route == BY_PATH_ELSEWHERE && status.st_dev != file->device)
        return -ENOENT;
    /* A running program cannot be written to. A copy that keeps an old time still moves ctime. */
    bool is_stale = route == THROUGH_PROCESS
                        ? !file->is_program && was_written_after_mapping(file, &status)
                        : is_after_mapping(file, status.st_ctim);
    return is_stale ? -ESTALE : TAKE(descriptor, -1);
}

static int open_through_task(pid_t task, const struct mapping *mapping)
{
    char path[96];
    snprintf(path, sizeof(path), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, task, mapping->start,
             mapping->end);
    int descriptor = checked(mapping->file, open_regular_file(path), THROUGH_PROCESS);
    if (descriptor >= 0)
        return descriptor;
    snprintf(path, sizeof(path), "/proc/%d/exe", task);
    return checked(mapping->file, open_regular_file(path), THROUGH_PROCESS);
}

/* map_files goes by exact ranges, and the kernel may have split or merged the one reported. */
static int open_through_maps(pid_t task, const struct mapping *mapping)
{
    AUTO_VECTOR byte_vector contents = {0};
    if (procfs_read(task, "maps", &contents) < 0)
        return -ENOENT;
    struct mapping_report report;
    for (char *text = (char *)contents.items; procfs_next_mapping(&text, &report);)
        if (report.inode == mapping->file->inode)
            return open_through_task(
                task, &(struct mapping){report.start, report.end, .file = mapping->file});
    return -ENOENT;
}

static int open_by_path(const struct mapped_file *file, struct root *candidate, enum route route,
                        struct root **root)
{
    int descriptor = checked(file, root_open_file(candidate, file->path), route);
    if (descriptor >= 0 && !*root)
        *root = candidate;
    return descriptor;
}

/* A brief process is gone, but its container most likely is not. */
static pid_t find_live_ancestor(const struct process *process)
{
    char program[PATH_MAX];
    pid_t task = 0;
    for (size_t i = 0;
         !task && i < ARRAY_COUNT(process->ancestors.pids) && process->ancestors.pids[i]; i++)
        task = procfs_find_live_thread(process->ancestors.pids[i], program);
    return task;
}

int file_search_open(struct roots *roots, const struct process *process,
                     const struct mapping *mapping, struct root **root)
{
    char program[PATH_MAX];
    pid_t task = procfs_find_live_thread(process->pid, program);
    int descriptor = task ? open_through_task(task, mapping) : -ENOENT;
    *root = task ? roots_find(roots, task) : NULL;
    if (descriptor >= 0)
        return descriptor;
    pid_t relative = task ? task : find_live_ancestor(process);
    if (relative)
        descriptor =
            open_by_path(mapping->file, roots_find(roots, relative), BY_PATH_IN_ITS_ROOT, root);
    if (descriptor < 0 && task)
        descriptor = open_through_maps(task, mapping);
    if (descriptor < 0)
        descriptor = open_by_path(mapping->file, NULL, BY_PATH_ELSEWHERE, root);
    table_for_each(entry, &roots->by_identity)
        if (descriptor < 0)
            descriptor = open_by_path(mapping->file, entry->pointer, BY_PATH_ELSEWHERE, root);
    return descriptor;
}

static uint64_t read_entry_point(pid_t task)
{
    AUTO_VECTOR byte_vector contents = {0};
    procfs_read(task, "auxv", &contents);
    for (struct cursor cursor = cursor_at((struct span){contents.items, contents.count}, 0);
         cursor_remaining(&cursor);) {
        uint64_t type = cursor_u64(&cursor);
        uint64_t value = cursor_u64(&cursor);
        if (type == AT_ENTRY)
            return value;
    }
    return 0;
}

static void restore_segment(struct process *process, const struct binary *program,
                            const struct binary_segment *segment, uint64_t bias)
{
    uint64_t start = segment->address + bias;
    uint64_t end = start + segment->file_size;
    struct mapping_report report = {
        .device = program->status.st_dev, .inode = program->status.st_ino, .path = program->path};
    vector_for_each(mapping, &process->mappings.current) {
        if (mapping->file || mapping->end <= start || mapping->start >= end)
            continue;
        mapping->file = mapped_file_create(&report, clock_read(CLOCK_MONOTONIC));
        if (!mapping->file)
            return;
        mapping->file->is_program = true;
        mapping->start = MAX(mapping->start, start - segment->offset);
        mapping->end = MIN(mapping->end, roundup(end, 4096));
        mapping->offset = segment->offset + mapping->start - start;
    }
}

void restore_remapped_text(struct process *process)
{
    char path[PATH_MAX];
    pid_t task = process->until == FOREVER ? procfs_find_live_thread(process->pid, path) : 0;
    uint64_t entry = task ? read_entry_point(task) : 0;
    char link[64];
    snprintf(link, sizeof(link), "/proc/%d/exe", task);
    int descriptor = entry ? open_regular_file(link) : -ENOENT;
    AUTO_BINARY struct binary *program = NULL;
    if (descriptor < 0 || binary_create(descriptor, path, NULL, &program) < 0)
        return;
    vector_for_each(segment, &program->segments)
        if (segment->type == PT_LOAD && (segment->flags & PF_X))
            restore_segment(process, program, segment, entry - program->entry);
}
