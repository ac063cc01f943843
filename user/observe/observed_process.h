/* Which running processes are targets, and who each is, as /proc tells it and not BPF. */
#pragma once

#include "capture/options.h"
#include "capture/stacks/recording_writer.h"

/* Replaces `pids`. For a thread that was named, it gives the process. */
void observed_processes_list(const struct capture_targets *targets, struct cgroups *cgroups,
                             pid_vector *pids);

/* Whether the targets are known one by one, so that a failure with any of them deserves a word. */
bool observed_processes_are_named(const struct capture_targets *targets);

struct observed_process {
    pid_t pid;
    char name[TASK_NAME_SIZE];
    uid_t user;
    char *cgroup;
    char *unit;
    char *service;
    char *command_line; /* NULL unless it is to be kept */
    bool has_arguments;
};

void observed_process_init(struct observed_process *process, pid_t pid,
                           const struct capture_options *options);
void observed_process_deinit(struct observed_process *process);

/*
 * A set of labels: who the process is, the source's, and the program's own, which are
 * NUL-terminated keys and values. One of those that clashes with a key of ours gets the prefix.
 */
uint32_t observed_process_add_labels(const struct observed_process *process,
                                     struct recording *recording, const struct source_label *labels,
                                     size_t count, struct span program_labels, const char *prefix);
