#include "sources/go/targets.h"

#include <errno.h>

#include "base/hash.h"
#include "sources/source.h"
#include "views/amount.h"

/* A command may be brief, and is looked at often. */
#define COMMAND_INTERVAL (10 * MILLISECOND)
#define USUAL_INTERVAL SECOND

enum {
    REST_AFTER_SEARCH = 50,
    LOOK_AGAIN = 2, /* no program's hash, as those are odd */
};

static void destroy_target(const struct go_mode *mode, struct go_target *target)
{
    mode->deinit(target->state);
    free(target->state);
    table_deinit(&target->mappings);
    observed_process_deinit(&target->who);
    go_program_close(&target->process);
    free(target);
}

void go_targets_deinit(void *state)
{
    struct go_targets *targets = state;
    vector_for_each(target, &targets->all)
        destroy_target(targets->mode, *target);
    vector_deinit(&targets->all);
    table_deinit(&targets->passed_over);
    go_files_deinit(&targets->files);
}

static int64_t idle_interval(const struct capture_options *options)
{
    return options->targets.launched_pid ? COMMAND_INTERVAL : USUAL_INTERVAL;
}

/* Each is said when the next comes, as the last may be the run's own failure. */
static void note_failure(struct go_targets *targets, const struct error *error)
{
    if (targets->failure.message[0])
        log_message(targets->mode->instead ? LOG_LEVEL_WARNING : LOG_LEVEL_DEBUG, "%s",
                    targets->failure.message);
    targets->failure = *error;
}

static void say_last_failure(struct go_targets *targets)
{
    note_failure(targets, &(struct error){""});
}

static int add_target(struct observer_run *run, pid_t pid, bool is_new, struct error *error)
{
    struct go_targets *targets = run->state;
    const struct go_mode *mode = targets->mode;
    struct go_target *target = must_calloc(1, sizeof(*target));
    *target = (struct go_target){
        .run = run, .was_running = !is_new, .state = must_calloc(1, mode->state_size)};
    observed_process_init(&target->who, pid, run->options);
    int result = go_program_open(&target->process, &targets->files, pid,
                                 run->options->targets.pids.count, error);
    if (result == -ENOENT)
        error_describe(error,
                       "process %d (%s) is not a Go program, and '--mode %s' reads Go's "
                       "runtime; %s",
                       pid, target->who.name, run->options->source->name, mode->instead ?: "");
    /* During an exec a process has its new program, but neither its code nor arguments. */
    if (result == -ENOENT && !target->who.has_arguments)
        result = -EAGAIN;
    if (result == 0 && mode->begin)
        result = mode->begin(target, error);
    if (result == 0)
        vector_push(&targets->all, target);
    else
        destroy_target(mode, target);
    return result;
}

static bool is_target(const struct go_targets *targets, pid_t pid)
{
    vector_for_each(target, &targets->all)
        if ((*target)->who.pid == pid && !(*target)->is_over)
            return true;
    return false;
}

/* 0 for a kernel thread, or a process that is gone. */
static uint64_t hash_program(pid_t pid)
{
    char program[PATH_MAX];
    return procfs_find_live_thread(pid, program) ? hash_bytes(program, strlen(program)) | 1 : 0;
}

/* One that has just been started has no past. One that has only now passed a filter does. */
static bool is_new(const struct observer_run *run, pid_t pid)
{
    const struct go_targets *targets = run->state;
    return targets->has_searched &&
           (run->options->targets.launched_pid || table_find(&targets->passed_over, pid) ||
            clock_read(CLOCK_REALTIME) - procfs_start_time(pid) < 3 * USUAL_INTERVAL);
}

static void search(struct observer_run *run)
{
    struct go_targets *targets = run->state;
    const struct capture_targets *chosen = &run->options->targets;
    bool are_named = observed_processes_are_named(chosen);
    int64_t cost = -clock_read(CLOCK_THREAD_CPUTIME_ID);
    AUTO_VECTOR pid_vector pids = {0};
    observed_processes_list(chosen, &run->writer.cgroups, &pids);
    struct table passed_over = {0};
    vector_for_each(pid, &pids) {
        if (is_target(targets, *pid))
            continue;
        uint64_t program = hash_program(*pid);
        const struct table_entry *earlier = table_find(&targets->passed_over, *pid);
        struct error error;
        bool is_known = earlier ? earlier->value == program : !program && !are_named;
        int result = is_known ? -ENOENT : add_target(run, *pid, is_new(run, *pid), &error);
        if (result < 0)
            table_insert(&passed_over, *pid)->value = result == -EAGAIN ? LOOK_AGAIN : program;
        bool is_ordinary = result == -ENOENT || result == -ESRCH || result == -EAGAIN;
        if (result < 0 && (!is_ordinary || (are_named && !targets->has_searched)))
            note_failure(targets, &error);
    }
    table_deinit(&targets->passed_over);
    targets->passed_over = passed_over;
    go_files_prune(&targets->files);
    targets->has_searched = true;
    cost += clock_read(CLOCK_THREAD_CPUTIME_ID);
    targets->next_search =
        clock_read(CLOCK_MONOTONIC) +
        rest_take(&targets->search_rest, REST_AFTER_SEARCH * cost, idle_interval(run->options));
}

static int fail_for_lack_of_targets(const struct observer_run *run, struct error *error)
{
    const struct go_targets *targets = run->state;
    if (targets->failure.message[0])
        return error_set(error, -ENOENT, "%s", targets->failure.message);
    return error_set(error, -ENOENT, "%s, and '--mode %s' reads Go's runtime; %s",
                     run->options->targets.launched_pid
                         ? "the command ran no Go program for long enough to be seen"
                         : "no Go program is among the targets",
                     run->options->source->name, targets->mode->instead);
}

static bool is_instant(const struct capture_options *options)
{
    return source_is_instant(options->source, options);
}

int go_targets_start(struct observer_run *run, const struct go_mode *mode, struct error *error)
{
    struct go_targets *targets = run->state;
    const struct capture_options *options = run->options;
    const struct capture_targets *chosen = &options->targets;
    targets->mode = mode;
    go_files_init(&targets->files);
    targets->has_searched = chosen->launched_pid;
    if (!mode->instead && observed_processes_are_named(chosen))
        search(run);
    if (!mode->instead)
        return 0;
    if (chosen->tids.count || chosen->has_cpus || options->kernel_only)
        return error_set(error, -EINVAL,
                         "'--mode %s' reads whole Go processes, so -t, -C and --kernel-only do "
                         "not apply",
                         options->source->name);
    vector_for_each(path, &chosen->cgroups)
        if (cgroups_find_id(&run->writer.cgroups, *path, &(uint64_t){0}, error) < 0)
            return -ENOENT;
    if (!chosen->launched_pid)
        search(run);
    if (!targets->all.count && (observed_processes_are_named(chosen) || is_instant(options)))
        return fail_for_lack_of_targets(run, error);
    return 0;
}

static void look_at(struct go_targets *targets, struct go_target *target)
{
    const struct go_mode *mode = targets->mode;
    const struct capture_options *options = target->run->options;
    int64_t start = clock_read(CLOCK_MONOTONIC);
    int64_t cost = -clock_read(CLOCK_THREAD_CPUTIME_ID);
    struct error error;
    int result = mode->look(target, &error);
    cost += clock_read(CLOCK_THREAD_CPUTIME_ID);
    target->is_over = result < 0;
    if (result == 0)
        target->looked_at = start;
    if (result < 0 && result != -ESRCH) {
        note_failure(targets, &error);
        table_insert(&targets->passed_over, target->who.pid)->value = hash_program(target->who.pid);
    }
    /* Whoever asks for more looks than usual is ready to pay for them. */
    int64_t rest = mode->rest / (mode->interval && options->rate > USUAL_RATE ? 10 : 1);
    /* All of them together keep to the budget. */
    target->due = start + rest_take(&target->rest, cost * rest * (int64_t)targets->all.count,
                                    (mode->interval ?: idle_interval)(options));
}

static void report(struct go_targets *targets, struct go_target *target)
{
    if (!target->looked_at)
        return;
    targets->mode->report(target);
    targets->has_reported = true;
    if (target->is_over && targets->mode->instead && !targets->mode->interval)
        log_info("process %d is shown as it was at most %s before it ended", target->who.pid,
                 amount_of_time(clock_read(CLOCK_MONOTONIC) - target->looked_at).text);
}

static void drop_those_that_ended(struct go_targets *targets)
{
    size_t kept = 0;
    vector_for_each(target, &targets->all) {
        if ((*target)->is_over) {
            report(targets, *target);
            destroy_target(targets->mode, *target);
        } else {
            targets->all.items[kept++] = *target;
        }
    }
    targets->all.count = kept;
}

int64_t go_targets_look(struct observer_run *run)
{
    struct go_targets *targets = run->state;
    if (is_instant(run->options))
        return FOREVER;
    if (clock_read(CLOCK_MONOTONIC) >= targets->next_search)
        search(run);
    int64_t due = targets->next_search;
    vector_for_each(target, &targets->all) {
        if (clock_read(CLOCK_MONOTONIC) >= (*target)->due)
            look_at(targets, *target);
        due = MIN(due, (*target)->due);
    }
    drop_those_that_ended(targets);
    if (targets->all.count)
        say_last_failure(targets);
    return due;
}

int go_targets_settle(struct observer_run *run, bool is_last, struct error *error)
{
    struct go_targets *targets = run->state;
    vector_for_each(target, &targets->all)
        look_at(targets, *target);
    drop_those_that_ended(targets);
    vector_for_each(target, &targets->all) {
        report(targets, *target);
        table_deinit(&(*target)->mappings);
    }
    if (is_last && !targets->has_reported && targets->mode->instead)
        return fail_for_lack_of_targets(run, error);
    say_last_failure(targets);
    return 0;
}
