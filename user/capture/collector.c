#include "capture/collector.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/file.h"
#include "capture/stacks/user_stack.h"
#include "sources/waits/weighing.h"

/* A file that no sample has touched for this long is closed, and its disk space can be freed. */
#define FILE_IDLE_TIME (120 * SECOND)

void collector_init(struct collector *collector, const struct capture_options *options,
                    struct sampler *sampler, struct cpu_events *cpus)
{
    *collector = (struct collector){
        .options = options,
        .sampler = sampler,
        .cpus = cpus,
        .files.limit = sampler->sizes.code_files,
        .walker = walker_create(),
        .frame_cache = must_calloc(CACHED_FRAMES, sizeof(struct cached_frame)),
        .started_at = FOREVER,
        .stopped_at = FOREVER,
        .awaited_exec_time = FOREVER,
    };
    collector->kernel_frame_limit = MAX_KERNEL_FRAMES;
    file_read_number("/proc/sys/kernel/perf_event_max_stack", &collector->kernel_frame_limit);
    collector->events.clock_offset = sampler->clock_offset;
    row_pool_init(&collector->pool, sampler);
    spaces_init(&collector->spaces, sampler);
    builder_init(&collector->builder, options->is_timed);
}

void collector_release_tables(struct collector *collector)
{
    vector_deinit(&collector->walked);
    free(TAKE(collector->frame_cache, NULL));
    walker_destroy(TAKE(collector->walker, NULL));
    known_stacks_deinit(&collector->stacks);
    spaces_deinit(&collector->spaces);
    row_pool_deinit(&collector->pool);
    processes_deinit(&collector->processes);
    code_files_deinit(&collector->files);
    task_events_deinit(&collector->events);
}

void collector_note_gap(struct collector *collector, int64_t from, int64_t until)
{
    processes_note_loss(&collector->processes, from, until);
    spaces_withdraw_all(&collector->spaces);
    collector->must_read_targets = true;
    collector->stats.task_event_gaps++;
    if (collector->awaited_exec_time == FOREVER)
        collector->awaited_exec_time = from;
}

static void apply_event(const struct task_event *event, void *context)
{
    struct collector *collector = context;
    struct recording *recording = collector->builder.recording;
    const struct mapping_report *mapping = &event->mapping;
    switch (event->kind) {
    case EVENT_FORK:
        processes_note_fork(&collector->processes, event->parent, event->pid, event->time);
        break;
    case EVENT_EXEC:
        processes_note_exec(&collector->processes, event->pid, event->time);
        if (event->pid == collector->options->targets.awaited_exec &&
            collector->awaited_exec_time == FOREVER)
            collector->awaited_exec_time = event->time;
        break;
    case EVENT_MAPPING:
        if (processes_note_mapping(&collector->processes, event->pid, event->time, mapping))
            spaces_withdraw_range(&collector->spaces, event->pid, mapping->start, mapping->end);
        break;
    case EVENT_KERNEL_SYMBOL:
        vector_push(&recording->kernel_symbols,
                    {mapping->start, mapping->end - mapping->start,
                     interner_add_text(&recording->strings, mapping->path)});
        break;
    case EVENT_LOSS:
        collector_note_gap(collector, event->time, event->until);
        break;
    }
}

void collector_catch_up(struct collector *collector)
{
    task_events_drain(&collector->events, collector->cpus, apply_event, collector);
}

static void catch_up(void *collector)
{
    collector_catch_up(collector);
}

static struct process *find_read_process(struct collector *collector, pid_t pid, int64_t time)
{
    struct process *process = processes_find(&collector->processes, pid, time);
    if (process)
        process_read(process, catch_up, collector);
    return process;
}

void collector_read_targets(struct collector *collector)
{
    const struct capture_targets *targets = &collector->options->targets;
    AUTO_VECTOR pid_vector pids = {0};
    collector->must_read_targets = false;
    if (collector->options->kernel_only)
        return;
    struct task_status status;
    vector_for_each(tid, &targets->tids)
        if (procfs_read_status(*tid, &status) == 0)
            vector_push(&pids, status.pid);
    if (!targets->tids.count)
        procfs_list_processes(&pids);
    vector_for_each(pid, &pids)
        if (!targets->pids.count || sampler_lists_id(collector->sampler, *pid))
            find_read_process(collector, *pid, clock_read(CLOCK_MONOTONIC));
}

static struct recorded_stack record_kernel_stack(struct builder *builder, struct known_stack *stack,
                                                 bool is_wait)
{
    if (!stack)
        return builder_end_stack(builder, STACK_WHOLE);
    if (stack->recording != builder->serial) {
        for (size_t i = 0; i < stack->count; i++)
            builder_add_kernel_frame(builder, stack->frames[i] - (i > 0 || is_wait));
        stack->recorded = builder_end_stack(builder, STACK_WHOLE);
        stack->recording = builder->serial;
    }
    return stack->recorded;
}

static struct recorded_stack record_user_stack(struct collector *collector,
                                               struct raw_sample *sample,
                                               const struct known_stack *kernel,
                                               struct known_stack *user, bool *needs_time)
{
    const struct sample_record *record = sample->record;
    /* User frames under a kernel stack that was cut would seem to have called its last frame. */
    if (kernel && kernel->count >= MIN(MAX_KERNEL_FRAMES, collector->kernel_frame_limit))
        return builder_end_stack(&collector->builder, STACK_KERNEL_TOO_DEEP);
    if (record->outcome == WALK_NO_USER_STACK)
        return kernel ? builder_end_stack(&collector->builder, STACK_WHOLE)
                      : builder_note_stack(&collector->builder, "[kernel]");
    if (record->outcome == WALK_TOO_LATE)
        return builder_end_stack(&collector->builder, STACK_THREAD_WOKE);
    if (record->outcome == WALK_IN_SIGNAL_WINDOW)
        return builder_end_stack(&collector->builder, STACK_IN_SIGNAL_WINDOW);
    struct process *process = find_read_process(collector, record->pid, record->header.time);
    struct recorded_stack stack = user_stack_record(collector, process, sample, user);
    *needs_time |= stack.has_generated_code && process->jitdump_path;
    return stack;
}

void collector_add_sample(struct collector *collector, struct raw_sample *sample)
{
    const struct sample_record *record = sample->record;
    struct known_stack *kernel = NULL;
    struct known_stack *user = NULL;
    if (record->kernel_stack)
        kernel = known_stacks_add(&collector->stacks, record->kernel_stack, sample->frames,
                                  record->kernel_frame_count);
    if (record->user_stack)
        user =
            known_stacks_add(&collector->stacks, record->user_stack,
                             sample->frames + record->kernel_frame_count, record->user_frame_count);
    bool is_wait = record->span.state != THREAD_RUNNING;
    bool is_early = (int64_t)record->header.time < counted_from(collector, record->pid);
    /* A thread asleep at the start may next be seen as it dies, so its files are opened now. */
    bool is_asleep_at_start = sample->snapshot.fetch && collector->started_at == FOREVER &&
                              !collector->options->targets.awaited_exec;
    if ((is_early && !is_asleep_at_start) ||
        (is_wait && (int64_t)record->span.since >= collector->stopped_at))
        return;
    if ((record->kernel_stack && !kernel) || (record->user_stack && !user)) {
        collector->stats.lost_to_unknown_stack++;
        return;
    }

    struct builder *builder = &collector->builder;
    bool needs_time = builder->recording->is_timed;
    struct recorded_stack user_stack =
        record_user_stack(collector, sample, kernel, user, &needs_time);
    if (collector->files.by_identity.count > collector->files.limit)
        code_files_evict(&collector->files, 0);
    if (is_early)
        return;
    struct recorded_sample recorded = {
        .kernel_stack = record_kernel_stack(builder, kernel, is_wait).id,
        .user_stack = user_stack.id,
        .time = needs_time ? record->header.time : 0,
    };
    add_weighed(collector, sample, recorded);
    collector->stats.samples++;
    collector->stats.by_end[user_stack.end]++;
    collector->stats.finished_in_user_space += record->outcome == WALK_MISSED;
}

void collector_tidy(struct collector *collector, int64_t horizon)
{
    processes_prune(&collector->processes, horizon);
    spaces_prune(&collector->spaces, horizon);
    code_files_trim(&collector->files, TAKE(collector->tidied_at, horizon));
    code_files_evict(&collector->files, horizon - FILE_IDLE_TIME);
    if (collector->pool.is_out_of_rules) {
        spaces_withdraw_all(&collector->spaces);
        row_pool_clear(&collector->pool);
    }
}
