#include "capture/probes/probes.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/syscall.h>

#include "base/hash.h"
#include "capture/probes/command_files.h"
#include "capture/probes/probe_targets.h"
#include "host/urgency.h"

/* A process can come to match a filter, or end, with no word of it. */
#define SWEEP_INTERVAL SECOND

enum {
    CURRENT_LOAD,
    NEXT_LOAD,
    LOAD_COUNT,
    MOST_PROCESSES = 1024,
};

struct probed_process {
    pid_t pid;
    int exit_signal; /* a pidfd */
    struct table seen_mappings;
    probed_file_vector files;
    descriptor_vector held[LOAD_COUNT];
};

struct probes {
    const struct capture_options *options;
    const struct kernel_maps *maps;
    struct probe_plans plans;
    struct uprobe_costs costs;
    atomic_uint process_count; /* so far */
    atomic_uint late_count;    /* times that a process ran code before it was probed */

    pthread_mutex_t work_lock; /* over the next seven */
    struct probe_targets targets;
    struct probed_files files;
    probed_file_vector named_files; /* by the plans */
    struct table processes;         /* by PID */
    struct uprobe_program programs[LOAD_COUNT][MAX_SOURCE_TRIGGERS];
    size_t load_count;
    struct error failure; /* the first, or empty */

    pthread_mutex_t lock; /* over the rest; it is never held for long */
    pthread_cond_t has_news;
    struct table changed; /* PIDs */
    bool should_drop_old_load;
    bool should_stop;
    pthread_t thread;
    bool has_thread;
};

static void make_plans(const struct capture_options *options, struct probe_plans *plans)
{
    *plans = (struct probe_plans){0};
    trigger_for_each(trigger, options->source)
        if ((*trigger)->plan_probes)
            plans->count += (*trigger)->plan_probes(options, &plans->items[plans->count]);
}

static void free_plans(struct probe_plans *plans)
{
    for (size_t i = 0; i < plans->count; i++) {
        vector_deinit(&plans->items[i].words);
        vector_deinit(&plans->items[i].paths);
    }
}

bool probes_are_wanted(const struct capture_options *options)
{
    CLEANUP(free_plans) struct probe_plans plans;
    make_plans(options, &plans);
    return plans.count;
}

static void note_failure(struct probes *probes, const struct probed_file *file, pid_t pid, int code)
{
    if (probes->failure.message[0])
        return;
    error_describe(&probes->failure, "cannot probe %s in process %d: %s", file->path, pid,
                   code == -EACCES || code == -EPERM ? "that takes root, or CAP_SYS_ADMIN"
                   : code == -EOPNOTSUPP             ? "this kernel has no uprobes"
                                                     : strerror(-code));
    if (probes->has_thread)
        log_warning("%s", probes->failure.message);
}

static void place(struct probes *probes, struct probed_process *process,
                  const struct probed_file *file, size_t load)
{
    /* The kernel goes by the task's memory, which a first thread that has exited no longer has. */
    char program[PATH_MAX];
    pid_t task = procfs_find_live_thread(process->pid, program);
    for (size_t plan = 0; task && plan < probes->plans.count; plan++) {
        int result = uprobes_place(&probes->programs[load][plan], file->handle, &file->probes[plan],
                                   task, &process->held[load]);
        if (result < 0 && (result != -ESRCH || task != process->pid))
            note_failure(probes, file, process->pid, result);
    }
}

/* Returns whether that added any probe. */
static bool add_file(struct probes *probes, struct probed_process *process,
                     struct probed_file *file)
{
    if (!file || file->handle < 0)
        return false;
    vector_for_each(known, &process->files)
        if (*known == file)
            return false;
    probes->process_count += !process->files.count;
    vector_push(&process->files, file);
    for (size_t load = 0; load < probes->load_count; load++)
        place(probes, process, file, load);
    return true;
}

/* Returns whether calls may have been missed: it has probed more, or the process is gone. */
static bool add_mapped_files(struct probes *probes, struct probed_process *process)
{
    AUTO_VECTOR byte_vector contents = {0};
    char program[PATH_MAX];
    if (live_targets.read_maps(&live_targets, process->pid, &contents, program) < 0)
        return !process->files.count;
    bool has_added = false;
    struct mapping_report mapping;
    for (char *text = (char *)contents.items; procfs_next_mapping(&text, &mapping);) {
        uint64_t key = hash_combine(hash_combine(mapping.start, mapping.device), mapping.inode);
        if (mapping.inode && !TAKE(table_insert(&process->seen_mappings, key)->value, 1))
            has_added |= add_file(probes, process,
                                  probed_files_find_mapped(&probes->files, process->pid, &mapping));
    }
    return has_added || (!process->files.count && !procfs_find_live_thread(process->pid, program));
}

static void drop_process(struct probes *probes, struct probed_process *process,
                         descriptor_vector *removed)
{
    table_remove(&probes->processes, process->pid);
    for (size_t load = 0; load < LOAD_COUNT; load++) {
        vector_append(removed, process->held[load].items, process->held[load].count);
        vector_deinit(&process->held[load]);
    }
    table_deinit(&process->seen_mappings);
    vector_deinit(&process->files);
    close_descriptor(&process->exit_signal);
    free(process);
}

static bool has_ended(const struct probed_process *process)
{
    return process->exit_signal < 0 ||
           poll(&(struct pollfd){.fd = process->exit_signal, .events = POLLIN}, 1, 0) > 0;
}

static void drop_processes(struct probes *probes, bool drops_all, descriptor_vector *removed)
{
    AUTO_VECTOR VECTOR(struct probed_process *) dropped = {0};
    table_for_each(entry, &probes->processes)
        if (drops_all || has_ended(entry->pointer) ||
            !probe_targets_include(&probes->targets, entry->key))
            vector_push(&dropped, entry->pointer);
    vector_for_each(process, &dropped)
        drop_process(probes, *process, removed);
}

/* NULL if it is not to be probed. */
static struct probed_process *find_process(struct probes *probes, pid_t pid)
{
    struct probed_process *process = table_get_pointer(&probes->processes, pid);
    if (process)
        return process;
    if (probes->processes.count >= MOST_PROCESSES && !probes->failure.message[0]) {
        error_describe(&probes->failure, "cannot probe more than %d processes", MOST_PROCESSES);
        log_warning("%s", probes->failure.message);
    }
    if (probes->processes.count >= MOST_PROCESSES)
        return NULL;
    process = table_insert(&probes->processes, pid)->pointer = must_calloc(1, sizeof(*process));
    *process = (struct probed_process){.pid = pid, .exit_signal = syscall(SYS_pidfd_open, pid, 0)};
    vector_for_each(file, &probes->named_files)
        add_file(probes, process, *file);
    return process;
}

/* Returns whether calls may have been missed. */
static bool follow(struct probes *probes, pid_t pid)
{
    bool is_new = !table_find(&probes->processes, pid);
    struct probed_process *process =
        probe_targets_include(&probes->targets, pid) ? find_process(probes, pid) : NULL;
    return process && (add_mapped_files(probes, process) || (is_new && process->files.count));
}

static void follow_new_processes(struct probes *probes)
{
    AUTO_VECTOR pid_vector pids = {0};
    procfs_list_processes(&pids);
    vector_for_each(pid, &pids)
        if (!table_find(&probes->processes, *pid) && follow(probes, *pid) && probes->has_thread)
            probes->late_count += find_process(probes, *pid)->files.count > 0;
}

static void follow_command(struct probes *probes, const struct capture_targets *targets)
{
    struct probed_process *process = find_process(probes, targets->launched_pid);
    AUTO_VECTOR probed_file_vector listed = {0};
    if (targets->launched_program)
        command_files_list(&probes->files, targets->launched_program, &listed);
    vector_for_each(file, &listed)
        add_file(probes, process, *file);
}

static void close_programs(struct probes *probes, size_t load)
{
    for (size_t plan = 0; plan < probes->plans.count; plan++)
        uprobe_program_close(&probes->programs[load][plan]);
}

static void drop_old_load(struct probes *probes, descriptor_vector *removed)
{
    pthread_mutex_lock(&probes->lock);
    bool should_drop = TAKE(probes->should_drop_old_load, false);
    pthread_mutex_unlock(&probes->lock);
    if (!should_drop || probes->load_count < LOAD_COUNT)
        return;
    table_for_each(entry, &probes->processes) {
        descriptor_vector *held = ((struct probed_process *)entry->pointer)->held;
        vector_append(removed, held[CURRENT_LOAD].items, held[CURRENT_LOAD].count);
        vector_deinit(&held[CURRENT_LOAD]);
        held[CURRENT_LOAD] = TAKE(held[NEXT_LOAD], (descriptor_vector){0});
    }
    close_programs(probes, CURRENT_LOAD);
    memcpy(probes->programs[CURRENT_LOAD], probes->programs[NEXT_LOAD], sizeof(*probes->programs));
    probes->load_count--;
}

/* Returns false once it should stop. */
static bool wait_for_news(struct probes *probes, int64_t until, struct table *changed)
{
    struct timespec deadline = {until / SECOND, until % SECOND};
    pthread_mutex_lock(&probes->lock);
    if (!probes->changed.count && !probes->should_drop_old_load && !probes->should_stop)
        pthread_cond_clockwait(&probes->has_news, &probes->lock, CLOCK_MONOTONIC, &deadline);
    bool goes_on = !probes->should_stop;
    if (goes_on)
        *changed = TAKE(probes->changed, (struct table){0});
    pthread_mutex_unlock(&probes->lock);
    return goes_on;
}

static void *run_thread(void *context)
{
    struct probes *probes = context;
    pthread_setname_np(pthread_self(), "bpfprof-probe");
    /* Until a new process is probed, its calls go unseen. */
    urgency_enrol(gettid(), URGENT_NICENESS);
    CLEANUP(table_deinit) struct table changed = {0};
    for (int64_t next_sweep = clock_read(CLOCK_MONOTONIC) + SWEEP_INTERVAL;
         wait_for_news(probes, next_sweep, &changed); table_deinit(&changed)) {
        descriptor_vector removed = {0};
        pthread_mutex_lock(&probes->work_lock);
        drop_old_load(probes, &removed);
        table_for_each(entry, &changed)
            probes->late_count += follow(probes, entry->key);
        if (clock_read(CLOCK_MONOTONIC) >= next_sweep) {
            drop_processes(probes, false, &removed);
            follow_new_processes(probes);
            next_sweep = clock_read(CLOCK_MONOTONIC) + SWEEP_INTERVAL;
        }
        pthread_mutex_unlock(&probes->work_lock);
        uprobes_remove_soon(&removed);
    }
    urgency_withdraw(gettid());
    return NULL;
}

void probes_add_load(struct probes *probes, const struct programs *programs)
{
    if (!probes)
        return;
    descriptor_vector removed = {0};
    pthread_mutex_lock(&probes->work_lock);
    drop_old_load(probes, &removed);
    size_t load = probes->load_count++;
    for (size_t plan = 0; plan < probes->plans.count; plan++)
        probes->programs[load][plan] =
            programs_hold_for_probes(programs, probes->plans.items[plan].program);
    table_for_each(entry, &probes->processes) {
        struct probed_process *process = entry->pointer;
        vector_for_each(file, &process->files)
            place(probes, process, *file, load);
    }
    pthread_mutex_unlock(&probes->work_lock);
    uprobes_remove_soon(&removed);
}

static int start(struct probes *probes, struct error *error)
{
    const struct capture_options *options = probes->options;
    for (size_t i = 0; i < probes->plans.count; i++)
        vector_for_each(path, &probes->plans.items[i].paths)
            vector_push(&probes->named_files, probed_files_find_path(&probes->files, *path));
    if (options->targets.launched_pid)
        follow_command(probes, &options->targets);
    else
        follow_new_processes(probes);
    if (probes->failure.message[0])
        return error_set(error, -EIO, "%s", probes->failure.message);
    bool has_process = probes->processes.count;
    int result = 0;
    for (size_t i = 0; result == 0 && i < probes->plans.count; i++)
        if (probes->plans.items[i].check)
            result =
                probes->plans.items[i].check(options, probes->files.found[i], has_process, error);
    if (result < 0)
        return result;
    probes->costs = uprobes_measure_costs(&probes->programs[CURRENT_LOAD][0]);
    probes->has_thread = true;
    if ((result = -pthread_create(&probes->thread, NULL, run_thread, probes)) == 0)
        return 0;
    probes->has_thread = false;
    return error_set(error, result, "cannot start a thread: %s", strerror(-result));
}

int probes_start(const struct capture_options *options, const struct kernel_maps *maps,
                 const struct programs *programs, struct probes **probes, struct error *error)
{
    if (!probes_are_wanted(options))
        return 0;
    if (!probe_targets_are_named(&options->targets))
        return error_set(error, -EINVAL,
                         "this puts probes in its targets, which slows them down, so it is not for "
                         "the whole machine: give -p, a command, or a filter such as --comm");
    if (options->kernel_only)
        return error_set(error, -EINVAL,
                         "probes in a program have no kernel frames: leave out "
                         "--kernel-only");
    struct probes *created = must_calloc(1, sizeof(*created));
    *created =
        (struct probes){options, maps, .work_lock = PTHREAD_MUTEX_INITIALIZER,
                        .lock = PTHREAD_MUTEX_INITIALIZER, .has_news = PTHREAD_COND_INITIALIZER};
    make_plans(options, &created->plans);
    probe_targets_init(&created->targets, &options->targets, maps);
    probed_files_init(&created->files, &created->plans, options->naming);
    probes_add_load(created, programs);
    int result = start(created, error);
    if (result < 0)
        probes_destroy(created);
    else
        *probes = created;
    return result;
}

static void tell_thread(struct probes *probes, bool *flag)
{
    pthread_mutex_lock(&probes->lock);
    *flag = true;
    pthread_cond_signal(&probes->has_news);
    pthread_mutex_unlock(&probes->lock);
}

void probes_stop(struct probes *probes)
{
    if (!probes || !probes->has_thread)
        return;
    tell_thread(probes, &probes->should_stop);
    pthread_join(probes->thread, NULL);
    probes->has_thread = false;
    /* The thread never got to these. */
    table_for_each(entry, &probes->changed) {
        const struct probed_process *process = table_get_pointer(&probes->processes, entry->key);
        probes->late_count += !(process && process->files.count) &&
                              probe_targets_include(&probes->targets, entry->key);
    }
}

void probes_destroy(struct probes *probes)
{
    if (!probes)
        return;
    probes_stop(probes);
    descriptor_vector removed = {0};
    drop_processes(probes, true, &removed);
    uprobes_remove_soon(&removed);
    for (size_t load = 0; load < probes->load_count; load++)
        close_programs(probes, load);
    table_deinit(&probes->processes);
    table_deinit(&probes->changed);
    vector_deinit(&probes->named_files);
    probed_files_deinit(&probes->files);
    probe_targets_deinit(&probes->targets);
    free_plans(&probes->plans);
    free(probes);
}

void probes_drop_old_load(struct probes *probes)
{
    if (probes)
        tell_thread(probes, &probes->should_drop_old_load);
}

void probes_note_change(struct probes *probes, pid_t pid)
{
    if (!probes ||
        (probes->options->targets.pids.count && !kernel_maps_lists_id(probes->maps, pid)))
        return;
    pthread_mutex_lock(&probes->lock);
    table_insert(&probes->changed, pid);
    pthread_cond_signal(&probes->has_news);
    pthread_mutex_unlock(&probes->lock);
}

void probes_read_stats(const struct probes *probes, struct capture_stats *stats)
{
    if (!probes)
        return;
    struct counters totals = kernel_maps_totals(probes->maps);
    stats->probes = (struct probe_stats){
        .were_placed = true,
        .processes = probes->process_count,
        .late_placements = probes->late_count,
        .unfollowed_blocks = totals.unfollowed_blocks,
        .hits = totals.emulated_hits + totals.stepped_hits,
        .time = (uint64_t)((double)totals.emulated_hits * probes->costs.emulated +
                           (double)totals.stepped_hits * probes->costs.stepped),
    };
}
