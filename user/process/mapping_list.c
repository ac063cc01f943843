#include "process/mapping_list.h"

#include <sys/param.h>

#define SHORTEST_READING_PAUSE (10 * MILLISECOND)
#define LONGEST_READING_PAUSE (10 * SECOND)

/* Returns when it was read, or 0 if it is not of this process. */
static int64_t read_list(struct process *process, const struct list_reader *reader,
                         byte_vector *contents, char program[PATH_MAX])
{
    if (process->until != FOREVER ||
        reader->targets->read_maps(reader->targets, process->pid, contents, program) < 0 ||
        !contents->count)
        return 0;
    int64_t now = clock_read(CLOCK_MONOTONIC);
    reader->catch_up(reader->context);
    return process->until == FOREVER ? now : 0;
}

void process_read(struct process *process, const struct list_reader *reader)
{
    char program[PATH_MAX];
    AUTO_VECTOR byte_vector contents = {0};
    int64_t now = process->is_unread ? read_list(process, reader, &contents, program) : 0;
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
        process_add_mapping(process, &report, process->since, now, true);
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
            has_added |= process_add_mapping(process, &listed, process->since, listed_at, true);
        listed.offset += next.end - TAKE(listed.start, next.end);
    }
    return has_added;
}

bool process_read_again(struct process *process, int64_t time, const struct list_reader *reader)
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
    int64_t now = read_list(process, reader, &contents, program);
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
