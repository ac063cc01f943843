#include "process/procfs.h"

#include <dirent.h>
#include <errno.h>
#include <sys/sysmacros.h>

#include "base/clock.h"
#include "base/file.h"

enum {
    MAX_FILE_SIZE = 256 << 20
};

static int list_numbers(const char *path, pid_vector *numbers)
{
    numbers->count = 0;
    DIR *directory = opendir(path);
    if (!directory)
        return -errno;
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (entry->d_name[0] >= '1' && entry->d_name[0] <= '9')
            vector_push(numbers, strtol(entry->d_name, NULL, 10));
    closedir(directory);
    return 0;
}

int procfs_list_processes(pid_vector *pids)
{
    return list_numbers("/proc", pids);
}

int procfs_list_threads(pid_t pid, pid_vector *tids)
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/%d/task", pid);
    return list_numbers(path, tids);
}

int procfs_read(pid_t task, const char *name, byte_vector *contents)
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/%d/%s", task, name);
    return file_read_path(path, MAX_FILE_SIZE, contents);
}

int procfs_read_name(pid_t task, char name[16])
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/%d/comm", task);
    return file_read_line(path, name, 16);
}

/* The name on the first line has its newlines escaped, so it cannot pass for a field. */
static const char *find_field(const char *text, const char *label)
{
    const char *line = strstr(text, label);
    return line ? line + strlen(label) : "";
}

int procfs_read_status(pid_t task, struct task_status *status)
{
    AUTO_VECTOR byte_vector contents = {0};
    int result = procfs_read(task, "status", &contents);
    if (result < 0)
        return result;
    const char *text = (const char *)contents.items;
    *status = (struct task_status){
        .state = *find_field(text, "\nState:\t"),
        .pid = strtol(find_field(text, "\nTgid:"), NULL, 10),
        .parent = strtol(find_field(text, "\nPPid:"), NULL, 10),
        .resident_bytes = strtoull(find_field(text, "\nVmRSS:"), NULL, 10) * 1024,
        .peak_resident_bytes = strtoull(find_field(text, "\nVmHWM:"), NULL, 10) * 1024,
    };
    char *rest;
    strtoul(find_field(text, "\nUid:"), &rest, 10);
    status->user = strtoul(rest, NULL, 10); /* the effective one */
    status->inner_pid = status->pid;
    for (const char *at = find_field(text, "\nNStgid:"); *at == '\t'; at = rest == at ? "" : rest)
        status->inner_pid = strtol(at, &rest, 10);
    status->inner_tid = task;
    for (const char *at = find_field(text, "\nNSpid:"); *at == '\t'; at = rest == at ? "" : rest)
        status->inner_tid = strtol(at, &rest, 10);
    return 0;
}

int64_t procfs_monotonic_offset(void)
{
    return procfs_monotonic_offset_of(getpid());
}

int64_t procfs_monotonic_offset_of(pid_t pid)
{
    char text[256];
    char path[64];
    snprintf(path, sizeof(path), "/proc/%d/timens_offsets", pid);
    file_read_line(path, text, sizeof(text));
    char *rest;
    int64_t seconds = strtoll(find_field(text, "monotonic"), &rest, 10);
    return seconds * SECOND + strtoll(rest, NULL, 10);
}

bool procfs_read_stat(pid_t task, enum stat_field first, uint64_t *values, size_t count)
{
    AUTO_VECTOR byte_vector contents = {0};
    if (procfs_read(task, "stat", &contents) < 0)
        return false;
    /* The name, which may hold anything, is field 2. */
    const char *at = strrchr((const char *)contents.items, ')');
    for (size_t field = 3; at && field < first + count; field++)
        if ((at = strchr(at + 1, ' ')) && field >= first)
            values[field - first] = strtoull(at, NULL, 10);
    return at;
}

int64_t procfs_start_time(pid_t pid)
{
    uint64_t ticks = 0;
    if (!procfs_read_stat(pid, STAT_START_TIME, &ticks, 1))
        return 0;
    int64_t since_boot = (int64_t)ticks * (SECOND / sysconf(_SC_CLK_TCK));
    return clock_read(CLOCK_REALTIME) - clock_read(CLOCK_BOOTTIME) + since_boot;
}

static bool read_program(pid_t task, char program[PATH_MAX])
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/%d/exe", task);
    ssize_t length = readlink(path, program, PATH_MAX - 1);
    program[length > 0 ? length : 0] = '\0';
    return length > 0;
}

pid_t procfs_find_live_thread(pid_t pid, char program[PATH_MAX])
{
    if (read_program(pid, program))
        return pid;
    AUTO_VECTOR pid_vector tids = {0};
    procfs_list_threads(pid, &tids);
    vector_for_each(tid, &tids)
        if (*tid != pid && read_program(*tid, program))
            return *tid;
    return 0;
}

static bool take_number(char **at, int base, char separator, uint64_t *number)
{
    char *end;
    *number = strtoull(*at, &end, base);
    if (end == *at || (*end != separator && *end))
        return false;
    *at = *end ? end + 1 : end;
    return true;
}

static bool parse_line(char *at, struct mapping_report *report, bool *is_executable)
{
    uint64_t major;
    uint64_t minor;
    *report = (struct mapping_report){0};
    if (!take_number(&at, 16, '-', &report->start) || !take_number(&at, 16, ' ', &report->end) ||
        strnlen(at, 5) < 5)
        return false;
    *is_executable = at[2] == 'x';
    at += 5;
    if (!take_number(&at, 16, ' ', &report->offset) || !take_number(&at, 16, ':', &major) ||
        !take_number(&at, 16, ' ', &minor) || !take_number(&at, 10, ' ', &report->inode))
        return false;
    report->device = makedev(major, minor);
    report->path = at + strspn(at, " ");
    return report->start < report->end;
}

bool procfs_next_any_mapping(char **text, struct mapping_report *report, bool *is_executable)
{
    for (char *line; (line = strsep(text, "\n"));)
        if (parse_line(line, report, is_executable))
            return true;
    return false;
}

bool procfs_next_mapping(char **text, struct mapping_report *report)
{
    for (bool is_executable; procfs_next_any_mapping(text, report, &is_executable);)
        if (is_executable)
            return true;
    return false;
}
