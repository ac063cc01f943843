#include "capture/targets.h"

#include <sys/stat.h>

#define PATIENCE (500 * MILLISECOND)

static void list_processes_of_threads(const pid_vector *tids, pid_vector *pids)
{
    struct task_status status;
    vector_for_each(tid, tids)
        if (procfs_read_status(*tid, &status) == 0)
            vector_push(pids, status.pid);
}

static void catch_up_on_nothing(void *context)
{
    (void)context;
}

/* A command has not been run yet, so its program is put in as if it had been mapped. */
static void add_launched_program(struct processes *processes, const struct capture_targets *targets)
{
    struct stat status;
    if (!targets->launched_program || stat(targets->launched_program, &status) < 0)
        return;
    struct mapping_report report = {.end = status.st_size,
                                    .device = status.st_dev,
                                    .inode = status.st_ino,
                                    .path = targets->launched_program};
    processes_note_mapping(processes, targets->launched_pid, clock_read(CLOCK_MONOTONIC), &report);
}

/* Returns whether any has to be waited for. More than fit would only evict each other. */
static bool ask_for_files(struct pipeline *pipeline, const struct processes *processes)
{
    size_t room = pipeline->files.limit / 2;
    bool waits = false;
    table_for_each(entry, &processes->latest) {
        struct process *process = entry->pointer;
        for (size_t i = 0; i < process->mappings.current.count && room; i++) {
            const struct mapping *mapping = &process->mappings.current.items[i];
            struct code code;
            struct awaited_job awaited;
            if (!mapping->file || mapping->file->is_not_elf)
                continue;
            waits |= code_files_find_code(&pipeline->files, process, mapping->start,
                                          clock_read(CLOCK_MONOTONIC), &code, &awaited) &&
                     code.problem == STACK_WAITS_FOR_FILE;
            room--;
        }
    }
    return waits;
}

uint32_t targets_find_runtimes(struct pipeline *pipeline)
{
    const struct capture_targets *targets = &pipeline->options->targets;
    /* Task events are not followed yet, so what is read here must not be believed later. */
    CLEANUP(processes_deinit) struct processes processes = {0};
    AUTO_VECTOR pid_vector pids = {0};
    if (targets->launched_pid)
        add_launched_program(&processes, targets);
    else
        vector_append(&pids, targets->pids.items, targets->pids.count);
    list_processes_of_threads(&targets->tids, &pids);
    vector_for_each(pid, &pids)
        process_read(
            processes_find(&processes, *pid, 0),
            &(struct list_reader){pipeline->target_reader, .catch_up = catch_up_on_nothing});

    int64_t deadline = clock_read(CLOCK_MONOTONIC) + PATIENCE;
    while (clock_read(CLOCK_MONOTONIC) < deadline && ask_for_files(pipeline, &processes))
        pipeline_settle(pipeline, deadline);
    return pipeline->reader.runtimes_seen;
}

/* Forks are followed by now, so the list is complete once a pass adds nothing. */
static void list_descendants(struct kernel_maps *maps)
{
    AUTO_VECTOR pid_vector pids = {0};
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        procfs_list_processes(&pids);
        struct task_status status;
        vector_for_each(pid, &pids)
            if (*pid != getpid() && procfs_read_status(*pid, &status) == 0 &&
                kernel_maps_lists_id(maps, status.parent))
                has_grown |= kernel_maps_list_id(maps, *pid);
    }
}

void targets_list(const struct capture_targets *targets, struct kernel_maps *maps)
{
    vector_for_each(pid, &targets->pids)
        kernel_maps_list_id(maps, *pid);
    vector_for_each(tid, &targets->tids)
        kernel_maps_list_id(maps, *tid);
    if (targets->follows_children && targets->pids.count && !targets->launched_pid)
        list_descendants(maps);
}

void targets_read(struct pipeline *pipeline)
{
    const struct capture_targets *targets = &pipeline->options->targets;
    AUTO_VECTOR pid_vector pids = {0};
    if (pipeline->options->kernel_only)
        return;
    list_processes_of_threads(&targets->tids, &pids);
    if (!targets->tids.count)
        procfs_list_processes(&pids);
    vector_for_each(pid, &pids)
        if (!targets->pids.count || kernel_maps_lists_id(pipeline->maps, *pid))
            pipeline_read_process(pipeline, *pid);
}
