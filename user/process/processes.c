#include "process/processes.h"

#include <errno.h>
#include <fnmatch.h>
#include <sys/param.h>

#include "base/clock.h"

#define LONGEST_TIME_UNSEEN (10 * SECOND)

static void destroy_chain(struct process *process)
{
    while (process) {
        struct process *earlier = process->earlier;
        mappings_deinit(&process->mappings);
        root_release(process->root);
        free(process->jitdump_path);
        identity_deinit(&process->identity);
        free(process);
        process = earlier;
    }
}

void processes_deinit(struct processes *processes)
{
    table_for_each(entry, &processes->latest)
        destroy_chain(entry->pointer);
    table_deinit(&processes->latest);
}

static struct process *begin(struct processes *processes, pid_t pid, int64_t time)
{
    struct table_entry *entry = table_insert(&processes->latest, pid);
    struct process *process = must_calloc(1, sizeof(*process));
    *process = (struct process){
        .serial = ++processes->last_serial,
        .pid = pid,
        .since = time,
        .until = FOREVER,
        .earlier = entry->pointer,
        .is_unread = true,
    };
    if (process->earlier)
        process->earlier->until = MIN(process->earlier->until, time);
    entry->pointer = process;
    return process;
}

struct process *processes_find(struct processes *processes, pid_t pid, int64_t time)
{
    struct process *process = table_get_pointer(&processes->latest, pid);
    if (time >= processes->known_since && (!process || time >= process->until))
        return begin(processes, pid, MAX(processes->known_since, process ? process->until : 0));
    while (process && process->since > time)
        process = process->earlier;
    return process && time < process->until ? process : NULL;
}

void processes_note_fork(struct processes *processes, pid_t parent_pid, pid_t child_pid,
                         int64_t time)
{
    if (time < processes->known_since)
        return;
    const struct process *parent = parent_pid ? processes_find(processes, parent_pid, time) : NULL;
    struct process *child = begin(processes, child_pid, time);
    child->ancestors.pids[0] = parent_pid;
    child->is_fork = true;
    if (parent)
        memcpy(child->ancestors.pids + 1, parent->ancestors.pids,
               sizeof(parent->ancestors) - sizeof(pid_t));
    if (parent && !parent->is_unread) {
        mappings_inherit(&child->mappings, &parent->mappings);
        child->is_unread = false;
        child->code_pages = parent->code_pages;
        child->may_have_lost_code = parent->may_have_lost_code;
    }
}

void processes_note_exec(struct processes *processes, pid_t pid, int64_t time)
{
    if (time < processes->known_since)
        return;
    struct process *process = begin(processes, pid, time);
    if (process->earlier)
        process->ancestors = process->earlier->ancestors;
    process->is_unread = false;
    process->awaits_program = true;
}

bool process_add_mapping(struct process *process, const struct mapping_report *report, int64_t from,
                         int64_t seen_at, bool is_from_list)
{
    struct mapped_file *file = mapped_file_create(report, seen_at);
    /* A runtime maps its jitdump file only so that profilers find it. */
    if (file && fnmatch("*/jit-[0-9]*.dump", file->path, 0) == 0) {
        free(process->jitdump_path);
        process->jitdump_path = must_strdup(file->path);
    }
    if (file)
        file->is_program = TAKE(process->awaits_program, false);
    /* The list in /proc goes upwards. */
    else if ((is_from_list || !process->is_unread) &&
             mappings_bridge(&process->mappings, report->start, report->end, is_from_list))
        return true;
    /* A file's code may have been copied to the memory that takes its place. */
    const struct mapping *old =
        file ? NULL : mappings_find(&process->mappings, report->start, seen_at);
    if (old && old->file && !old->file->is_not_elf)
        process->was_examined = false;
    return mappings_add(
        &process->mappings,
        (struct mapping){report->start, report->end, report->offset, from, FOREVER, file,
                         !file && report->path[0] == '/' && report->path[1] != '/'});
}

struct process *processes_note_mapping(struct processes *processes, pid_t pid, int64_t time,
                                       const struct mapping_report *report)
{
    struct process *process =
        time < processes->known_since ? NULL : processes_find(processes, pid, time);
    if (!process)
        return NULL;
    /* Unmapping goes unreported, so a long list is mostly of what is gone. /proc knows better. */
    bool is_overgrown =
        process->mappings.current.count >= MAX_MAPPINGS && time - process->since > 10 * SECOND;
    if (is_overgrown) {
        process = begin(processes, pid, time);
        process->ancestors = process->earlier->ancestors;
    }
    process->code_pages += report->is_writable ? 0 : (report->end - report->start) / getpagesize();
    process->counted_at = process->mapped_at = time;
    processes->dropped_mappings += !process_add_mapping(process, report, time, time, false);
    return process->mappings.replaced_at == time ? process : NULL;
}

void processes_note_loss(struct processes *processes, int64_t from, int64_t until)
{
    table_for_each(entry, &processes->latest) {
        struct process *process = entry->pointer;
        process->until = MIN(process->until, MAX(from, process->since));
    }
    processes->known_since = until;
}

/* A host may have thousands that sleep for days, so the older one is, the less often it is asked.
 */
static bool has_ended(struct process *process, int64_t time)
{
    if (time - process->seen_alive_at < MIN((time - process->since) / 8, LONGEST_TIME_UNSEEN))
        return false;
    process->seen_alive_at = time;
    return getpgid(process->pid) < 0 && errno == ESRCH;
}

void processes_prune(struct processes *processes, int64_t horizon)
{
    AUTO_VECTOR pid_vector finished = {0};
    table_for_each(entry, &processes->latest) {
        struct process *process = entry->pointer;
        if (process->until == FOREVER && has_ended(process, horizon))
            process->until = clock_read(CLOCK_MONOTONIC);
        if (process->until < horizon)
            vector_push(&finished, process->pid);
        for (; process; process = process->earlier) {
            mappings_forget_before(&process->mappings, horizon);
            if (process->earlier && process->earlier->until < horizon)
                destroy_chain(TAKE(process->earlier, NULL));
        }
    }
    vector_for_each(pid, &finished) {
        destroy_chain(table_get_pointer(&processes->latest, *pid));
        table_remove(&processes->latest, *pid);
    }
}

void process_read_owner(struct process *process)
{
    if (TAKE(process->has_owner, true))
        return;
    char program[PATH_MAX];
    pid_t task = process->until == FOREVER ? procfs_find_live_thread(process->pid, program) : 0;
    /* With nobody known to own it, only root's files are trusted. */
    process->status.inner_pid = process->pid;
    if (task)
        procfs_read_status(task, &process->status);
    process->start_time =
        task ? procfs_start_time(process->pid) : process->since + clock_unix_offset();
}
