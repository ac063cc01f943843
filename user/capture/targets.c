#include "capture/targets.h"

#include <sys/stat.h>

#include "capture/probes/command_files.h"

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

/* A command has not been run yet, so its files are put in as if they had been mapped. */
static void add_launched_file(struct processes *processes, pid_t pid, const char *path,
                              uint64_t place)
{
    struct stat status;
    if (stat(path, &status) < 0)
        return;
    uint64_t start = place << 32;
    struct mapping_report report = {start, start + status.st_size, .device = status.st_dev,
                                    .inode = status.st_ino, .path = path};
    processes_note_mapping(processes, pid, clock_read(CLOCK_MONOTONIC), &report);
}

static void add_launched_libraries(struct processes *processes,
                                   const struct capture_targets *targets)
{
    AUTO_VECTOR text_vector paths = {0};
    command_files_list_paths(targets->launched_program, &paths);
    for (size_t i = 0; i < paths.count; i++) {
        AUTO_FREE char *path = (char *)paths.items[i];
        add_launched_file(processes, targets->launched_pid, path, i);
    }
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

static void read_files(struct pipeline *pipeline, const struct processes *processes)
{
    int64_t deadline = clock_read(CLOCK_MONOTONIC) + PATIENCE;
    while (clock_read(CLOCK_MONOTONIC) < deadline && ask_for_files(pipeline, processes))
        pipeline_settle(pipeline, deadline);
}

uint32_t targets_find_runtimes(struct pipeline *pipeline)
{
    const struct capture_targets *targets = &pipeline->options->targets;
    /* Task events are not followed yet, so what is read here must not be believed later. */
    CLEANUP(processes_deinit) struct processes processes = {0};
    AUTO_VECTOR pid_vector pids = {0};
    if (targets->launched_program)
        add_launched_file(&processes, targets->launched_pid, targets->launched_program, 0);
    if (!targets->launched_pid)
        vector_append(&pids, targets->pids.items, targets->pids.count);
    list_processes_of_threads(&targets->tids, &pids);
    vector_for_each(pid, &pids)
        process_read(
            processes_find(&processes, *pid, 0),
            &(struct list_reader){pipeline->target_reader, .catch_up = catch_up_on_nothing});

    read_files(pipeline, &processes);
    /* An interpreter in a library would otherwise be read only after a sample had needed it. */
    if (targets->launched_program && (pipeline->reader.runtimes_seen & ALL_INTERPRETERS) &&
        !pipeline->reader.interpreters.count) {
        add_launched_libraries(&processes, targets);
        read_files(pipeline, &processes);
    }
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
