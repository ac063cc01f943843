#include "capture/probes/probe_targets.h"

#include "base/text.h"
#include "process/identity/service_name.h"

bool probe_targets_are_named(const struct capture_targets *chosen)
{
    return chosen->pids.count || chosen->tids.count || chosen->names.count ||
           chosen->cgroups.count || chosen->users.count || chosen->match;
}

void probe_targets_init(struct probe_targets *targets, const struct capture_targets *chosen,
                        const struct kernel_maps *maps)
{
    *targets = (struct probe_targets){.chosen = chosen, .maps = maps};
    process_match_init(&targets->match, chosen->match);
    struct task_status status;
    vector_for_each(tid, &chosen->tids)
        if (procfs_read_status(*tid, &status) == 0)
            vector_push(&targets->owners, status.pid);
    uint64_t id;
    vector_for_each(path, &chosen->cgroups)
        if (cgroups_find_id(&targets->cgroups, *path, &id, NULL) == 0)
            vector_push(&targets->cgroup_ids, id);
}

void probe_targets_deinit(struct probe_targets *targets)
{
    vector_deinit(&targets->owners);
    vector_deinit(&targets->cgroup_ids);
    process_match_deinit(&targets->match);
    cgroups_deinit(&targets->cgroups);
}

static bool owns_chosen_thread(const struct probe_targets *targets, pid_t pid)
{
    vector_for_each(owner, &targets->owners)
        if (*owner == pid)
            return true;
    return false;
}

static bool is_in_chosen_cgroup(struct probe_targets *targets, pid_t pid)
{
    AUTO_VECTOR byte_vector contents = {0};
    char *text = procfs_read(pid, "cgroup", &contents) < 0 ? NULL : (char *)contents.items;
    char *line = strsep(&text, "\n");
    while (line && !starts_with(line, "0::"))
        line = strsep(&text, "\n");
    /* Its own, and then each above it. */
    for (char *end = line ? line + strlen(line) : NULL; end; end = strrchr(line, '/')) {
        uint64_t id = 0;
        *end = '\0';
        cgroups_find_id(&targets->cgroups, line + 3, &id, NULL);
        vector_for_each(chosen, &targets->cgroup_ids)
            if (*chosen == id)
                return true;
    }
    return false;
}

static bool has_chosen_name(const struct probe_targets *targets, pid_t pid)
{
    AUTO_VECTOR pid_vector tids = {0};
    AUTO_VECTOR byte_vector name = {0};
    procfs_list_threads(pid, &tids);
    vector_for_each(tid, &tids) {
        if (procfs_read(*tid, "comm", &name) < 0 || !name.count)
            continue;
        name.items[name.count - 1] = '\0';
        vector_for_each(chosen, &targets->chosen->names)
            if (strncmp(*chosen, (char *)name.items, TASK_NAME_SIZE - 1) == 0)
                return true;
    }
    return false;
}

static bool has_chosen_user(const struct probe_targets *targets, pid_t pid)
{
    struct task_status status;
    if (procfs_read_status(pid, &status) < 0)
        return false;
    vector_for_each(user, &targets->chosen->users)
        if (*user == status.user)
            return true;
    return false;
}

static bool matches(const struct probe_targets *targets, pid_t pid)
{
    AUTO_VECTOR byte_vector line = {0};
    AUTO_VECTOR byte_vector name = {0};
    if (procfs_read(pid, "cmdline", &line) < 0 || procfs_read(pid, "comm", &name) < 0 ||
        !name.count)
        return false;
    name.items[name.count - 1] = '\0';
    struct span arguments = {line.items, line.count};
    AUTO_FREE char *service = service_name(arguments, (char *)name.items);
    return process_matches(&targets->match, arguments, service, (char *)name.items);
}

static bool is_ours(const struct probe_targets *targets, pid_t pid)
{
    struct task_status status;
    return pid == getpid() || (pid != targets->chosen->launched_pid &&
                               procfs_read_status(pid, &status) == 0 && status.parent == getpid());
}

bool probe_targets_include(struct probe_targets *targets, pid_t pid)
{
    const struct capture_targets *chosen = targets->chosen;
    return (!chosen->pids.count || kernel_maps_lists_id(targets->maps, pid)) &&
           (!chosen->tids.count || owns_chosen_thread(targets, pid)) &&
           (!chosen->users.count || has_chosen_user(targets, pid)) &&
           (!chosen->match || matches(targets, pid)) &&
           (!chosen->cgroups.count || is_in_chosen_cgroup(targets, pid)) &&
           (!chosen->names.count || has_chosen_name(targets, pid)) && !is_ours(targets, pid);
}
