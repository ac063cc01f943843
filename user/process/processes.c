#include "process/processes.h"

#include <errno.h>
#include <fnmatch.h>
#include <sys/param.h>

#include "base/clock.h"

#define LONGEST_TIME_UNSEEN (10 * SECOND)
#define SHORTEST_READING_PAUSE (10 * MILLISECOND)
#define LONGEST_READING_PAUSE (10 * SECOND)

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

static bool add_mapping(struct process *process, const struct mapping_report *report, int64_t from,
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
    processes->dropped_mappings += !add_mapping(process, report, time, time, false);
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

/* Returns when it was read, or 0 if it is not of this process. */
static int64_t read_list(struct process *process, const struct target_reader *reader,
                         void (*catch_up)(void *context), void *context, byte_vector *contents,
                         char program[PATH_MAX])
{
    if (process->until != FOREVER ||
        reader->read_maps(reader, process->pid, contents, program) < 0 || !contents->count)
        return 0;
    int64_t now = clock_read(CLOCK_MONOTONIC);
    catch_up(context);
    return process->until == FOREVER ? now : 0;
}

void process_read(struct process *process, const struct target_reader *reader,
                  void (*catch_up)(void *context), void *context)
{
    char program[PATH_MAX];
    AUTO_VECTOR byte_vector contents = {0};
    int64_t now =
        process->is_unread ? read_list(process, reader, catch_up, context, &contents, program) : 0;
    if (!now)
        return;

    struct mapping_report report;
    for (char *text = (char *)contents.items; procfs_next_mapping(&text, &report);) {
        /* What an event has reported keeps the time of that event. Anonymous memory has none. */
        const struct mapping *reported = mappings_find(&process->mappings, report.start, now);
        bool is_file = report.inode || *report.path == '/';
        if (mappings_overlap(&process->mappings, report.start, report.end) &&
            (is_file || (reported && reported->file)))
            continue;
        process->awaits_program = strcmp(report.path, program) == 0;
        add_mapping(process, &report, process->since, now, true);
    }
    struct task_status status;
    if (!process->ancestors.pids[0] && procfs_read_status(process->pid, &status) == 0)
        process->ancestors.pids[0] = status.parent;
    process->awaits_program = false;
    process->is_unread = false;
}

bool process_may_have_lost_code(struct process *process, int64_t time, uint32_t code_pages)
{
    if (code_pages && time > process->counted_at) {
        process->may_have_lost_code |= code_pages < process->code_pages;
        process->code_pages = code_pages;
        process->counted_at = time;
    }
    return process->may_have_lost_code;
}

static bool is_listed_as(const struct mapping *known, const struct mapping_report *listed)
{
    if (!known->file || known->file->is_copy)
        return mapping_is_anonymous(listed->path);
    /* An overlay gives a file another inode when it is copied up. */
    return (known->file->inode == listed->inode || strcmp(known->file->path, listed->path) == 0) &&
           known->offset - known->start == listed->offset - listed->start;
}

/*
 * Ends the mappings in a range that are not what /proc lists there, which is NULL for nothing.
 * Those that came after the list was read are left. Returns whether any ended.
 */
static bool end_others(struct process *process, uint64_t start, uint64_t end,
                       const struct mapping_report *listed, int64_t time, int64_t listed_at)
{
    struct mappings *mappings = &process->mappings;
    bool has_ended = false;
    for (size_t index; start < end && (index = vector_count_up_to(&mappings->current, end, start)) <
                                          mappings->current.count;) {
        struct mapping known = mappings->current.items[index];
        /* A JIT's memory comes and goes, and its names do not rest on the mapping. */
        bool matters =
            known.file ? known.from < listed_at : listed && process->mapped_at < listed_at;
        if (known.start < end && matters && !(listed && is_listed_as(&known, listed))) {
            mappings_remove(mappings, MAX(start, known.start), MIN(end, known.end),
                            MAX(time, known.from));
            process->was_examined &= !listed || !mapping_is_anonymous(listed->path);
            has_ended = true;
        }
        start = known.end;
    }
    return has_ended;
}

static bool fill_gaps(struct process *process, struct mapping_report listed, int64_t listed_at)
{
    struct mappings *mappings = &process->mappings;
    bool has_added = false;
    for (uint64_t end = listed.end; listed.start < end;) {
        size_t index = vector_count_up_to(&mappings->current, end, listed.start);
        struct mapping next = index < mappings->current.count
                                  ? mappings->current.items[index]
                                  : (struct mapping){.start = end, .end = end};
        listed.end = MIN(next.start, end);
        if (listed.start < listed.end)
            has_added |= add_mapping(process, &listed, process->since, listed_at, true);
        listed.offset += next.end - TAKE(listed.start, next.end);
    }
    return has_added;
}

bool process_read_again(struct process *process, int64_t time, const struct target_reader *reader,
                        void (*catch_up)(void *context), void *context)
{
    if (process->is_unread || time < process->read_again_after)
        return false;
    /* What happens seldom is looked into at once. */
    bool was_quiet = time > process->read_again_after + LONGEST_READING_PAUSE;
    process->reading_pause =
        MIN(MAX(was_quiet ? 0 : 4 * process->reading_pause, SHORTEST_READING_PAUSE),
            LONGEST_READING_PAUSE);
    process->read_again_after = time + process->reading_pause;
    process->may_have_lost_code = false;
    char program[PATH_MAX];
    AUTO_VECTOR byte_vector contents = {0};
    int64_t began = clock_read(CLOCK_MONOTONIC);
    int64_t now = read_list(process, reader, catch_up, context, &contents, program);
    if (!now)
        return false;
    bool has_changed = false;
    uint64_t reached = 0;
    struct mapping_report listed;
    for (char *text = (char *)contents.items; procfs_next_mapping(&text, &listed);) {
        has_changed |=
            end_others(process, TAKE(reached, listed.end), listed.start, NULL, now, began);
        has_changed |= end_others(process, listed.start, listed.end, &listed, time, began);
        has_changed |= fill_gaps(process, listed, now);
    }
    return end_others(process, reached, UINT64_MAX, NULL, now, began) || has_changed;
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
