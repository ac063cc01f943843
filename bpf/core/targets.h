/* Who a task is in the profiler's namespace, and whether it is a target. */
#pragma once

#include "bpf/core/current_task.h"

#define MAX_NESTING 32

/* How deep the profiler's PID namespace is. Learnt from the first task seen in it. */
__u32 namespace_level;

/* Processes that user space has turned down, by the PID's low bits. */
__u32 refused_pids[REFUSED_PID_SLOTS];

GLOBAL int number_at_level(__u64 pid_address, __u32 level)
{
    struct pid *pid = (struct pid *)pid_address;
    struct upid *entry = (struct upid *)(pid_address + bpf_core_field_offset(pid->numbers) +
                                         (__u64)level * bpf_core_type_size(struct upid));
    if (level > BPF_CORE_READ(pid, level) ||
        BPF_CORE_READ(entry, ns, ns.inum) != settings.pid_namespace)
        return 0;
    return BPF_CORE_READ(entry, nr);
}

/* 0 for a task outside the profiler's namespace. */
GLOBAL int visible_id(__u64 task_address)
{
    struct task_struct *task = (struct task_struct *)task_address;
    if (!settings.pid_namespace)
        return BPF_CORE_READ(task, pid);
    struct pid *pid = BPF_CORE_READ(task, thread_pid);
    if (namespace_level)
        return number_at_level((__u64)pid, namespace_level);
    __u32 deepest = BPF_CORE_READ(pid, level);
    for (__u32 level = 1; level <= MAX_NESTING && level <= deepest; level++) {
        int number = number_at_level((__u64)pid, level);
        if (number) {
            namespace_level = level;
            return number;
        }
    }
    return 0;
}

INLINE int is_listed(__u32 id)
{
    __u64 *word = element(&target_ids, id / 64);
    return word && (*word >> (id % 64) & 1);
}

/* Linux 5.10 has no atomic OR. Adding does as well, since one ID is not forked twice at once. */
INLINE void set_listed(__u32 id, int listed)
{
    __u64 *word = element(&target_ids, id / 64);
    __u64 bit = 1ULL << (id % 64);
    if (word && !!(*word & bit) != listed)
        __sync_fetch_and_add(word, listed ? bit : -bit);
}

INLINE int is_refused(__u32 pid)
{
    return settings.has_refusals && pid && refused_pids[pid % REFUSED_PID_SLOTS] == pid;
}

GLOBAL int is_chosen_user(__u32 user)
{
    for (__u32 i = 0; i < MAX_FILTERS && i < settings.user_count; i++)
        if (settings.users[i] == user)
            return 1;
    return 0;
}

GLOBAL int is_chosen_cgroup(__u64 id)
{
    for (__u32 i = 0; i < MAX_FILTERS && i < settings.cgroup_count; i++)
        if (settings.cgroups[i] == id)
            return 1;
    return 0;
}

GLOBAL int is_under_chosen_cgroup(__u64 cgroup_address)
{
    struct cgroup *cgroup = (struct cgroup *)cgroup_address;
    for (int i = 0; i < MAX_NESTING && cgroup; i++) {
        if (is_chosen_cgroup(BPF_CORE_READ(cgroup, kn, id)))
            return 1;
        cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
    }
    return 0;
}

GLOBAL int is_chosen_name(__u64 first_half, __u64 second_half)
{
    for (__u32 i = 0; i < MAX_FILTERS && i < settings.name_count; i++)
        if (settings.names[i][0] == first_half && settings.names[i][1] == second_half)
            return 1;
    return 0;
}

INLINE void read_name(struct task_struct *task, __u64 *name)
{
    /* What follows the NUL may be left from an earlier name. */
    name[0] = 0;
    name[1] = 0;
    bpf_core_read_str(name, TASK_NAME_SIZE, &task->comm);
}

/* A first look at the current task, which reads no kernel memory. */
INLINE int may_be_target(void)
{
    if (settings.pid_namespace || settings.id_filter == FILTER_NO_IDS)
        return 1;
    __u64 ids = bpf_get_current_pid_tgid();
    return is_listed(settings.id_filter == FILTER_PIDS ? ids >> 32 : ids);
}

INLINE int is_chosen_pid(__u32 pid)
{
    return (pid || !settings.pid_namespace) &&
           (settings.id_filter != FILTER_PIDS || is_listed(pid));
}

INLINE int is_chosen_tid(__u32 tid)
{
    return settings.id_filter != FILTER_TIDS || is_listed(tid);
}

/* These two give whether the IDs are chosen ones. */
INLINE int read_ids(struct task_struct *task, struct sample_record *sample)
{
    struct task_struct *leader = BPF_CORE_READ(task, group_leader);
    sample->pid = visible_id((__u64)leader);
    if (!is_chosen_pid(sample->pid))
        return 0;
    sample->tid = task == leader ? sample->pid : visible_id((__u64)task);
    return is_chosen_tid(sample->tid);
}

INLINE int read_current_ids(struct task_struct *task, struct sample_record *sample)
{
    __u64 both = 0;
    /* The second helper answers only for a task whose own namespace is the profiler's. */
    if (!settings.pid_namespace)
        both = bpf_get_current_pid_tgid();
    else if (bpf_get_ns_current_pid_tgid(settings.namespace_device, settings.pid_namespace,
                                         (void *)&both, sizeof(both)) != 0)
        return read_ids(task, sample);
    sample->pid = both >> 32;
    sample->tid = both;
    return is_chosen_pid(sample->pid) && is_chosen_tid(sample->tid);
}

/* For a task whose IDs and user are in the sample. Fills in its names, if it gets that far. */
INLINE int passes_other_filters(struct task_struct *task, struct sample_record *sample)
{
    if (is_refused(sample->pid) || (settings.user_count && !is_chosen_user(sample->user)) ||
        (settings.cgroup_count &&
         !is_under_chosen_cgroup((__u64)BPF_CORE_READ(task, cgroups, dfl_cgrp))))
        return 0;
    read_name(task, sample->thread_name);
    if (sample->tid == sample->pid)
        __builtin_memcpy(sample->process_name, sample->thread_name, TASK_NAME_SIZE);
    else
        read_name(BPF_CORE_READ(task, group_leader), sample->process_name);
    return !settings.name_count ||
           is_chosen_name(sample->process_name[0], sample->process_name[1]) ||
           is_chosen_name(sample->thread_name[0], sample->thread_name[1]);
}

/* Fills in who the task is, as far as it takes to tell whether it is a target. */
INLINE int identify_target(struct task_struct *task, struct sample_record *sample)
{
    if (!read_ids(task, sample))
        return 0;
    sample->user = BPF_CORE_READ(task, real_cred, euid.val);
    sample->cgroup = BPF_CORE_READ(task, cgroups, dfl_cgrp, kn, id);
    return passes_other_filters(task, sample);
}

/* The same at less cost, where `task` is the current one. */
INLINE int identify_current_target(struct task_struct *task, struct sample_record *sample)
{
    if (!read_current_ids(task, sample))
        return 0;
    struct task_struct *readable = readable_task();
    const struct cred *credentials = FIELD(readable, real_cred);
    sample->user = FIELD(credentials, euid.val);
    struct css_set *cgroups = FIELD(readable, cgroups);
    struct cgroup *cgroup = FIELD(cgroups, dfl_cgrp);
    struct kernfs_node *node = FIELD(cgroup, kn);
    sample->cgroup = FIELD(node, id);
    return passes_other_filters(task, sample);
}

/* A new task's ID is listed if it is followed, and struck off if it only reuses a target's. */
INLINE void note_new_task(struct task_struct *parent, struct task_struct *child)
{
    int is_followed = settings.follows_children && BPF_CORE_READ(child, group_leader) == child &&
                      is_listed(visible_id((__u64)BPF_CORE_READ(parent, group_leader)));
    __u32 id = visible_id((__u64)child);
    if (id)
        set_listed(id, is_followed);
}
