#include "session/target_hints.h"

#include <ctype.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/table.h"
#include "base/text.h"
#include "process/identity/command_line.h"
#include "process/identity/match.h"
#include "process/identity/service_name.h"
#include "records.h"

enum {
    FEW_SAMPLES = 10,
    MOST_TYPING_ERRORS = 2,
    SHORTEST_LIKENESS = 4,
};

/* Levenshtein's, without regard to case. */
static size_t edit_distance(const char *left, const char *right)
{
    size_t length = strnlen(right, TASK_NAME_SIZE - 1);
    size_t row[TASK_NAME_SIZE];
    for (size_t j = 0; j < TASK_NAME_SIZE; j++)
        row[j] = j;
    for (; *left; left++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t replaced =
                diagonal + (tolower((unsigned char)*left) != tolower((unsigned char)right[j - 1]));
            diagonal = row[j];
            row[j] = MIN(MIN(row[j], row[j - 1]) + 1, replaced);
        }
    }
    return row[length];
}

static bool is_chosen_name(const text_vector *names, const char *name)
{
    vector_for_each(chosen, names)
        if (strncmp(*chosen, name, TASK_NAME_SIZE - 1) == 0)
            return true;
    return false;
}

static bool has_chosen_thread(const text_vector *names, pid_t pid)
{
    AUTO_VECTOR pid_vector tids = {0};
    procfs_list_threads(pid, &tids);
    char name[TASK_NAME_SIZE];
    vector_for_each(tid, &tids)
        if (procfs_read_name(*tid, name) == 0 && is_chosen_name(names, name))
            return true;
    return false;
}

static char *hint_of_names(const text_vector *names, const pid_vector *pids)
{
    const char *wanted = names->items[0];
    char likest[TASK_NAME_SIZE] = "";
    size_t least = MOST_TYPING_ERRORS + 1;
    vector_for_each(pid, pids) {
        char name[TASK_NAME_SIZE];
        if (procfs_read_name(*pid, name) < 0)
            continue;
        if (is_chosen_name(names, name))
            return NULL;
        size_t distance = MIN(edit_distance(wanted, name),
                              strcasestr(name, wanted) ? MOST_TYPING_ERRORS : SIZE_MAX);
        if (distance < least && strlen(wanted) >= SHORTEST_LIKENESS) {
            least = distance;
            memcpy(likest, name, sizeof(name));
        }
    }
    vector_for_each(pid, pids)
        if (has_chosen_thread(names, *pid))
            return NULL;
    AUTO_FREE char *advice = *likest ? must_format("did you mean '%s'?", likest)
                                     : must_strdup("--match also looks at command lines");
    return must_format("no process has the name '%s'%s (%s)", wanted,
                       names->count > 1 ? " or the others" : "", advice);
}

static char *hint_of_users(const u32_vector *users, const pid_vector *pids)
{
    struct task_status status;
    vector_for_each(pid, pids)
        if (procfs_read_status(*pid, &status) == 0 && status.parent != getpid())
            vector_for_each(user, users)
                if (*user == status.user)
                    return NULL;
    return must_format("no process belongs to %s", users->count > 1 ? "those users" : "that user");
}

static char *hint_of_match(const char *expression, const pid_vector *pids)
{
    CLEANUP(process_match_deinit) struct process_match match;
    process_match_init(&match, expression);
    AUTO_VECTOR byte_vector bytes = {0};
    vector_for_each(pid, pids) {
        char name[TASK_NAME_SIZE];
        if (procfs_read_name(*pid, name) < 0)
            continue;
        size_t size = command_line_read(*pid, &bytes) ? bytes.count : 0;
        struct span arguments = {bytes.items, size};
        AUTO_FREE char *service = service_name(arguments, name);
        if (process_matches(&match, arguments, service, name))
            return NULL;
    }
    return must_format("no process matches '%s'", expression);
}

char *hint_of_absent_targets(const struct capture_targets *targets)
{
    if (targets->launched_pid || !(targets->names.count || targets->users.count || targets->match))
        return NULL;
    AUTO_VECTOR pid_vector pids = {0};
    procfs_list_processes(&pids);
    char *hint = targets->names.count ? hint_of_names(&targets->names, &pids) : NULL;
    if (!hint && targets->users.count)
        hint = hint_of_users(&targets->users, &pids);
    if (!hint && targets->match)
        hint = hint_of_match(targets->match, &pids);
    return hint ? text_make_printable(hint) : NULL;
}

static char *hint_of_children(const pid_vector *parents)
{
    AUTO_VECTOR pid_vector pids = {0};
    procfs_list_processes(&pids);
    CLEANUP(table_deinit) struct table chosen = {0};
    vector_for_each(parent, parents)
        table_insert(&chosen, *parent);
    size_t count = 0;
    struct task_status status;
    vector_for_each(pid, &pids)
        count += *pid != getpid() && !table_find(&chosen, *pid) &&
                 procfs_read_status(*pid, &status) == 0 && table_find(&chosen, status.parent);
    if (!count)
        return NULL;
    AUTO_FREE char *subject = parents->count > 1 ? must_strdup("those processes have")
                                                 : must_format("process %d has", parents->items[0]);
    return must_format("%s %zu %s, which may do the work: add --children", subject, count,
                       count > 1 ? "children" : "child");
}

char *hint_of_missed_targets(const struct capture_options *options,
                             const struct capture_stats *stats)
{
    const struct capture_targets *targets = &options->targets;
    /* A master that only forks and waits uses less than a tenth of a CPU. */
    uint64_t few = MAX(stats->duration / SECOND * options->rate / 10, FEW_SAMPLES);
    char *hint = !stats->samples && targets->were_absent ? hint_of_absent_targets(targets) : NULL;
    if (!hint && stats->samples < few && targets->pids.count && !targets->follows_children)
        hint = hint_of_children(&targets->pids);
    if (hint)
        *hint = (char)toupper((unsigned char)*hint);
    return hint;
}
