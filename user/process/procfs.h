/* What /proc says of a process. */
#pragma once

#include <limits.h>

#include "process/mappings.h"

typedef VECTOR(pid_t) pid_vector;

struct task_status {
    char state; /* R, S, D, Z and so on */
    pid_t pid;  /* of its process */
    pid_t parent;
    pid_t inner_pid; /* as the process sees itself */
    pid_t inner_tid;
    uid_t user;
    uint64_t resident_bytes;
    uint64_t peak_resident_bytes; /* since its last exec, unlike what getrusage gives */
};

/* The numbered entries of /proc, or of /proc/PID/task. */
int procfs_list_processes(pid_vector *pids);
int procfs_list_threads(pid_t pid, pid_vector *tids);

int procfs_read(pid_t task, const char *name, byte_vector *contents);
/* As the kernel keeps it, in 16 bytes. */
int procfs_read_name(pid_t task, char name[16]);
int procfs_read_status(pid_t task, struct task_status *status);

/* As proc(5) numbers them. */
enum stat_field {
    STAT_START_TIME = 22,
    STAT_ARGUMENTS_START = 48,
};

/* Some fields in a row from /proc/PID/stat. */
bool procfs_read_stat(pid_t task, enum stat_field first, uint64_t *values, size_t count);
/* What the profiler's time namespace adds to CLOCK_MONOTONIC. */
int64_t procfs_monotonic_offset(void);
int64_t procfs_monotonic_offset_of(pid_t pid);
/* Unix nanoseconds, or 0. */
int64_t procfs_start_time(pid_t pid);

/*
 * A thread through which the process's memory can be seen: not the first, if that has exited.
 * Also gives the path of its program. 0 for a kernel thread or a process that is gone.
 */
pid_t procfs_find_live_thread(pid_t pid, char program[PATH_MAX]);

/* Takes the next executable mapping from the text of a maps file, which it changes. */
bool procfs_next_mapping(char **text, struct mapping_report *report);
bool procfs_next_any_mapping(char **text, struct mapping_report *report, bool *is_executable);
