#include "observe/observed_process.h"

#include "base/file.h"
#include "base/text.h"
#include "process/identity/command_line.h"
#include "process/identity/match.h"
#include "process/identity/owners.h"
#include "process/identity/service_name.h"

static void read_name(pid_t pid, char name[TASK_NAME_SIZE])
{
    char path[64];
    char line[64] = "";
    snprintf(path, sizeof(path), "/proc/%d/comm", pid);
    file_read_line(path, line, sizeof(line));
    snprintf(name, TASK_NAME_SIZE, "%.*s", TASK_NAME_SIZE - 1, line);
}

/* The caller frees it. */
static char *read_cgroup(pid_t pid)
{
    AUTO_VECTOR byte_vector contents = {0};
    char *text = procfs_read(pid, "cgroup", &contents) < 0 ? NULL : (char *)contents.items;
    for (char *line; (line = strsep(&text, "\n"));)
        if (starts_with(line, "0::"))
            return must_strdup(line + 3);
    return must_strdup("");
}

static bool has_name(pid_t pid, const text_vector *names)
{
    char name[TASK_NAME_SIZE];
    read_name(pid, name);
    vector_for_each(wanted, names)
        if (strncmp(*wanted, name, TASK_NAME_SIZE - 1) == 0)
            return true;
    return false;
}

static bool is_in_cgroups(pid_t pid, struct cgroups *cgroups, const struct table *ids)
{
    AUTO_FREE char *path = read_cgroup(pid);
    for (char *end = path + strlen(path); end; end = strrchr(path, '/')) {
        uint64_t id;
        *end = '\0';
        if (cgroups_find_id(cgroups, *path ? path : "/", &id, NULL) == 0 && table_find(ids, id))
            return true;
    }
    return false;
}

static bool has_user(pid_t pid, const u32_vector *users)
{
    struct task_status status;
    if (procfs_read_status(pid, &status) < 0)
        return false;
    vector_for_each(user, users)
        if (*user == status.user)
            return true;
    return false;
}

static bool is_match(pid_t pid, const struct process_match *match)
{
    char name[TASK_NAME_SIZE];
    AUTO_VECTOR byte_vector arguments = {0};
    read_name(pid, name);
    command_line_read(pid, &arguments);
    struct span line = {arguments.items, arguments.count};
    AUTO_FREE char *service = service_name(line, name);
    return process_matches(match, line, service, name);
}

static void add_descendants(pid_vector *pids)
{
    AUTO_VECTOR pid_vector all = {0};
    CLEANUP(table_deinit) struct table parents = {0};
    struct task_status status;
    procfs_list_processes(&all);
    vector_for_each(pid, &all)
        if (*pid != getpid() && procfs_read_status(*pid, &status) == 0)
            table_insert(&parents, *pid)->value = status.parent;
    vector_for_each(pid, pids)
        table_remove(&parents, *pid);
    for (size_t i = 0; i < pids->count; i++)
        table_for_each(entry, &parents)
            if (entry->value == (uint64_t)pids->items[i]) {
                entry->value = 0;
                vector_push(pids, entry->key);
            }
}

static void list_candidates(const struct capture_targets *targets, pid_vector *pids)
{
    struct task_status status;
    pids->count = 0;
    vector_append(pids, targets->pids.items, targets->pids.count);
    vector_for_each(tid, &targets->tids)
        if (procfs_read_status(*tid, &status) == 0)
            vector_push(pids, status.pid);
    if (targets->follows_children)
        add_descendants(pids);
    if (!targets->pids.count && !targets->tids.count)
        procfs_list_processes(pids);
}

void observed_processes_list(const struct capture_targets *targets, struct cgroups *cgroups,
                             pid_vector *pids)
{
    CLEANUP(table_deinit) struct table ids = {0};
    uint64_t id;
    vector_for_each(path, &targets->cgroups)
        if (cgroups_find_id(cgroups, *path, &id, NULL) == 0)
            table_insert(&ids, id);
    CLEANUP(process_match_deinit) struct process_match match = {0};
    process_match_init(&match, targets->match);
    list_candidates(targets, pids);
    size_t kept = 0;
    vector_for_each(pid, pids)
        if ((!targets->names.count || has_name(*pid, &targets->names)) &&
            (!targets->users.count || has_user(*pid, &targets->users)) &&
            (!targets->match || is_match(*pid, &match)) &&
            (!targets->cgroups.count || is_in_cgroups(*pid, cgroups, &ids)))
            pids->items[kept++] = *pid;
    pids->count = kept;
}

bool observed_processes_are_named(const struct capture_targets *targets)
{
    return (targets->pids.count || targets->tids.count) && !targets->follows_children;
}

void observed_process_init(struct observed_process *process, pid_t pid,
                           const struct capture_options *options)
{
    struct task_status status = {0};
    procfs_read_status(pid, &status);
    *process = (struct observed_process){pid, .user = status.user, .cgroup = read_cgroup(pid)};
    read_name(pid, process->name);
    AUTO_VECTOR byte_vector arguments = {0};
    process->has_arguments = command_line_read(pid, &arguments);
    struct span line = {arguments.items, arguments.count};
    process->unit = cgroup_systemd_unit(process->cgroup);
    process->service = service_name(line, process->name);
    process->command_line = options->keeps_command_lines ? command_line_text(line) : NULL;
}

void observed_process_deinit(struct observed_process *process)
{
    free(process->cgroup);
    free(process->unit);
    free(process->service);
    free(process->command_line);
}

static void add_label(struct recording *recording, label_vector *set, struct source_label label)
{
    struct interner *strings = &recording->strings;
    if (label.text ? *label.text : label.number != 0)
        vector_push(set, {interner_add_text(strings, label.key),
                          interner_add_text(strings, label.text ?: ""), label.number,
                          .unit = interner_add_text(strings, label.unit ?: "")});
}

static bool is_among(const char *key, const struct source_label *labels, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(key, labels[i].key) == 0)
            return true;
    return false;
}

static bool has_label(struct recording *recording, const label_vector *set, const char *key)
{
    vector_for_each(label, set)
        if (label->key == interner_add_text(&recording->strings, key))
            return true;
    return false;
}

/* As on samples, a program's own label of one of these names stands. */
static void add_owner_labels(const struct observed_process *process, struct recording *recording,
                             label_vector *set)
{
    const struct source_label owners[] = {
        {LABEL_SERVICE, .text = process->service},
        {LABEL_SYSTEMD_UNIT, .text = process->unit},
        {LABEL_COMMAND_LINE, .text = process->command_line},
    };
    for (size_t i = 0; i < ARRAY_COUNT(owners); i++)
        if (!has_label(recording, set, owners[i].key))
            add_label(recording, set, owners[i]);
    if (!has_label(recording, set, LABEL_USER))
        vector_push(set,
                    {interner_add_text(&recording->strings, LABEL_USER), .number = process->user});
}

uint32_t observed_process_add_labels(const struct observed_process *process,
                                     struct recording *recording, const struct source_label *labels,
                                     size_t count, struct span program_labels, const char *prefix)
{
    char container[CONTAINER_ID_LENGTH + 1] = "";
    cgroup_container_id(process->cgroup, container);
    /* The empty ones are left out, but their keys are taken. */
    const struct source_label own[] = {
        {LABEL_PROCESS, .text = process->name},
        {LABEL_PID, .number = process->pid},
        {LABEL_CGROUP, .text = process->cgroup},
        {LABEL_CONTAINER, .text = container},
        {.key = LABEL_THREAD},
        {.key = LABEL_TID},
        {.key = LABEL_TIMESTAMP},
    };
    AUTO_VECTOR label_vector set = {0};
    for (size_t i = 0; i < ARRAY_COUNT(own) + count; i++)
        add_label(recording, &set, i < ARRAY_COUNT(own) ? own[i] : labels[i - ARRAY_COUNT(own)]);
    for (struct cursor cursor = cursor_at(program_labels, 0); cursor_remaining(&cursor);) {
        const char *key = cursor_string(&cursor);
        const char *text = cursor_string(&cursor);
        bool clashes = is_among(key, own, ARRAY_COUNT(own)) || is_among(key, labels, count) ||
                       starts_with(key, "pprof::");
        AUTO_FREE char *shown = must_format("%s%s", clashes ? prefix : "", key);
        if (*key)
            add_label(recording, &set, (struct source_label){shown, .text = text});
    }
    add_owner_labels(process, recording, &set);
    return interner_add(&recording->label_sets, set.items, set.count * sizeof(*set.items));
}
