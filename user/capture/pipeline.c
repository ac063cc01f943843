#include "capture/pipeline.h"

#include <sys/epoll.h>
#include <sys/param.h>

#include "base/file.h"
#include "capture/files/file_limits.h"
#include "capture/stacks/sleeper_memory.h"
#include "symbols/naming_options.h"

/* A file that no sample has touched for this long is closed, and its disk space can be freed. */
#define FILE_IDLE_TIME (120 * SECOND)
/* Longer than any worker is given, so that a sample mostly learns why its file failed. */
#define LONGEST_WAIT (12 * SECOND)
/* A sample is stamped a moment before it is in the ring. */
#define STAMP_DELAY (250 * MILLISECOND)

enum {
    SAMPLES_BETWEEN_CATCH_UPS = 64,
    /* A thousand deep stacks, for when the workers get no CPU for a second. */
    LEAST_WAITING_BYTES = 40 << 20,
};

static void catch_up(void *pipeline)
{
    pipeline_catch_up(pipeline);
}

void pipeline_init(struct pipeline *pipeline, const struct capture_options *options,
                   struct kernel_maps *maps, int poller)
{
    const struct source *source = options->source;
    *pipeline = (struct pipeline){
        .options = options,
        .target_reader = options->target_reader ?: &live_targets,
        .lists = {options->target_reader ?: &live_targets, catch_up, pipeline},
        .maps = maps,
        .poller = poller,
        .events = {.tap = options->tap, .clock_offset = procfs_monotonic_offset()},
        .identities = {options, &pipeline->processes, maps, catch_up, .context = pipeline},
        .resolver = {&pipeline->files, &pipeline->reader, &pipeline->spaces, &pipeline->rows,
                     &pipeline->writer, &pipeline->jit_rules,
                     .generated = {&pipeline->files, &pipeline->spaces, &pipeline->rows,
                                   .reader = options->target_reader ?: &live_targets}},
        .waiting.byte_limit = MAX(4ULL * maps->sizes.ring, LEAST_WAITING_BYTES),
        .time = {FOREVER, FOREVER, options->targets.launched_pid, FOREVER},
        .source = {options, &pipeline->time, &pipeline->writer, must_calloc(1, source->state_size),
                   &pipeline->stats},
        .kernel_frame_limit = MAX_KERNEL_FRAMES,
    };
    file_read_number("/proc/sys/kernel/perf_event_max_stack", &pipeline->kernel_frame_limit);
    rule_reader_init(&pipeline->reader, &pipeline->rows, poller);
    code_files_init(&pipeline->files, &pipeline->reader, &pipeline->processes,
                    maps->sizes.code_files, poller);
    jit_rules_init(&pipeline->jit_rules, poller);
    if (options->naming)
        pipeline->files.debug_directories = &options->naming->debug_directories;
    stack_resolver_init(&pipeline->resolver, pipeline->target_reader);
    recording_writer_init(&pipeline->writer, source_value_count(source), options->is_timed);
    identities_init(&pipeline->identities);
    pipeline->writer.identities = &pipeline->identities;
    pipeline->writer.file_limit = maps->sizes.code_files;
}

void pipeline_use_maps(struct pipeline *pipeline)
{
    row_pool_init(&pipeline->rows, pipeline->maps);
    spaces_init(&pipeline->spaces, pipeline->maps);
}

void pipeline_release(struct pipeline *pipeline)
{
    waiting_samples_deinit(&pipeline->waiting);
    stack_progress_deinit(&pipeline->progress);
    stack_resolver_deinit(&pipeline->resolver);
    known_stacks_deinit(&pipeline->known_stacks);
    rule_reader_deinit(&pipeline->reader);
    jit_rules_deinit(&pipeline->jit_rules);
    code_files_deinit(&pipeline->files);
    spaces_deinit(&pipeline->spaces);
    row_pool_deinit(&pipeline->rows);
    processes_deinit(&pipeline->processes);
    task_events_deinit(&pipeline->events);
}

void pipeline_deinit(struct pipeline *pipeline)
{
    pipeline_release(pipeline);
    identities_deinit(&pipeline->identities);
    recording_writer_deinit(&pipeline->writer);
    if (pipeline->options->source->deinit)
        pipeline->options->source->deinit(pipeline->source.state);
    free(pipeline->source.state);
}

void pipeline_note_gap(struct pipeline *pipeline, int64_t from, int64_t until)
{
    processes_note_loss(&pipeline->processes, from, until);
    spaces_withdraw_all(&pipeline->spaces);
    pipeline->must_read_targets_anew = true;
    pipeline->stats.task_event_gaps++;
    if (pipeline->time.launched_at == FOREVER)
        pipeline->time.launched_at = from;
}

static void apply_event(const struct task_event *event, void *context)
{
    struct pipeline *pipeline = context;
    const struct mapping_report *mapping = &event->mapping;
    if (event->kind == EVENT_FORK || event->kind == EVENT_MAPPING)
        probes_note_change(pipeline->probes, event->pid);
    switch (event->kind) {
    case EVENT_FORK:
        processes_note_fork(&pipeline->processes, event->parent, event->pid, event->time);
        break;
    case EVENT_EXEC:
        processes_note_exec(&pipeline->processes, event->pid, event->time);
        if (event->pid == pipeline->time.launched_pid && pipeline->time.launched_at == FOREVER)
            pipeline->time.launched_at = event->time;
        break;
    case EVENT_MAPPING:
        if (processes_note_mapping(&pipeline->processes, event->pid, event->time, mapping))
            spaces_withdraw_range(&pipeline->spaces, event->pid, mapping->start, mapping->end);
        break;
    case EVENT_KERNEL_SYMBOL:
        recording_writer_note_kernel_symbol(&pipeline->writer, mapping, event->time);
        break;
    case EVENT_LOSS:
        pipeline_note_gap(pipeline, event->time, event->until);
        break;
    }
}

void pipeline_catch_up(struct pipeline *pipeline)
{
    task_events_drain(&pipeline->events, apply_event, pipeline);
}

static struct process *find_read_process(struct pipeline *pipeline, pid_t pid, int64_t time)
{
    struct process *process = processes_find(&pipeline->processes, pid, time);
    if (process)
        process_read(process, &pipeline->lists);
    return process;
}

void pipeline_read_process(struct pipeline *pipeline, pid_t pid)
{
    find_read_process(pipeline, pid, clock_read(CLOCK_MONOTONIC));
}

static bool read_process_again(struct pipeline *pipeline, struct process *process, int64_t time)
{
    int64_t replaced_at = process->mappings.replaced_at;
    bool has_changed = process_read_again(process, time, &pipeline->lists);
    if (process->mappings.replaced_at != replaced_at)
        spaces_withdraw_range(&pipeline->spaces, process->pid, 0, UINT64_MAX);
    return has_changed;
}

static struct recorded_stack record_user_stack(struct pipeline *pipeline, struct raw_sample *sample,
                                               struct stack_progress *progress, bool may_wait,
                                               bool *needs_time)
{
    const struct sample_record *record = sample->record;
    struct recording_writer *writer = &pipeline->writer;
    /* User frames under a kernel stack that was cut would seem to have called its last frame. */
    if (sample->kernel.count &&
        (long)sample->kernel.count >= MIN(MAX_KERNEL_FRAMES, pipeline->kernel_frame_limit))
        return recording_writer_end_stack(writer, STACK_KERNEL_TOO_DEEP);
    if (record->outcome == WALK_NO_USER_STACK)
        return sample->kernel.count ? recording_writer_end_stack(writer, STACK_WHOLE)
                                    : recording_writer_add_note_stack(writer, "[kernel]");
    if (record->outcome == WALK_TOO_LATE)
        return recording_writer_end_stack(writer, STACK_THREAD_WOKE);
    if (record->outcome == WALK_IN_SIGNAL_WINDOW)
        return recording_writer_end_stack(writer, STACK_IN_SIGNAL_WINDOW);
    if (record->outcome == WALK_IN_RETURN_PROBE)
        return recording_writer_end_stack(writer, STACK_IN_RETURN_PROBE);
    struct process *process = find_read_process(pipeline, record->pid, record->header.time);
    if (process && process_may_have_lost_code(process, record->header.time, record->code_pages))
        read_process_again(pipeline, process, record->header.time);
    struct sleeper_memory memory = {sample, pipeline->target_reader};
    sleeper_memory_connect(&memory);
    struct recorded_stack stack =
        stack_resolver_resolve(&pipeline->resolver, process, sample, progress, may_wait);
    if (stack.end == STACK_NOT_CODE && process && sample->miss &&
        read_process_again(pipeline, process, record->header.time)) {
        stack_progress_reset(progress);
        stack = stack_resolver_resolve(&pipeline->resolver, process, sample, progress, may_wait);
    }
    if (stack.end == STACK_WAITS_FOR_FILE)
        sleeper_memory_read_ahead(&memory);
    *needs_time |= stack.has_generated_code && process->jitdump_path;
    return stack;
}

static bool is_early(const struct pipeline *pipeline, const struct sample_record *record)
{
    return (int64_t)record->header.time < counted_from(&pipeline->time, record->pid);
}

static bool is_aside(const struct pipeline *pipeline, const struct sample_record *record)
{
    const struct trigger *trigger = pipeline->options->source->aside_trigger;
    return trigger && record->trigger == trigger->id;
}

static bool counts(const struct pipeline *pipeline, const struct sample_record *record)
{
    const struct source *source = pipeline->options->source;
    return !source->counts || source->counts(&pipeline->source, record);
}

/* A sleeper may next be seen as it dies, so its stack is read even if this sample is not kept. */
static bool is_preview(const struct pipeline *pipeline, const struct raw_sample *sample)
{
    if (!sample->sleeper.is_still_asleep)
        return false;
    return pipeline->time.started_at == FOREVER ? !pipeline->time.launched_pid
                                                : !counts(pipeline, sample->record);
}

static bool try_to_keep(void *context, struct raw_sample *sample, struct stack_progress *progress,
                        bool may_wait)
{
    struct pipeline *pipeline = context;
    const struct sample_record *record = sample->record;
    bool needs_time = pipeline->writer.recording->is_timed;
    struct recorded_stack user =
        record_user_stack(pipeline, sample, progress, may_wait, &needs_time);
    if (user.end == STACK_WAITS_FOR_FILE)
        return false;
    if (is_aside(pipeline, record))
        pipeline->options->source->take_aside(&pipeline->source, sample, user);
    if (is_aside(pipeline, record) || is_early(pipeline, record) || is_preview(pipeline, sample)) {
        pipeline->stats.filtered++;
        return true;
    }
    struct recorded_sample recorded = {
        .kernel_stack = recording_writer_add_kernel_stack(&pipeline->writer, sample).id,
        .user_stack = user.id,
        .time = needs_time ? record->header.time : 0,
    };
    pipeline->options->source->weigh(&pipeline->source, sample, recorded);
    pipeline->stats.samples++;
    pipeline->stats.by_end[user.end]++;
    pipeline->stats.finished_in_user_space += record->outcome == WALK_MISSED;
    return true;
}

static void retry_waiting(struct pipeline *pipeline, const uint64_t *finished_key,
                          int64_t end_those_before)
{
    waiting_samples_retry(&pipeline->waiting, finished_key, end_those_before, try_to_keep,
                          pipeline);
    code_files_keep_within_limits(&pipeline->files);
}

/* The task events up to the sample's time must have been applied. */
static void add_sample(struct pipeline *pipeline, struct raw_sample *sample)
{
    const struct sample_record *record = sample->record;
    bool has_frames = known_stacks_fill_in(&pipeline->known_stacks, sample);
    bool waits = false;
    bool is_wanted = !is_early(pipeline, record) && counts(pipeline, record);
    if ((!is_wanted && !is_preview(pipeline, sample)) ||
        (!is_aside(pipeline, record) && !identities_admit(&pipeline->identities, record)))
        pipeline->stats.filtered++;
    else if (!has_frames)
        pipeline->stats.lost_to_unknown_stack++;
    else if ((waits = !try_to_keep(pipeline, sample, &pipeline->progress, true)))
        waiting_samples_add(&pipeline->waiting, sample, &pipeline->progress);
    stack_progress_reset(&pipeline->progress);
    /* Misses can keep this thread busy for good, and only the workers' answers end them. */
    if (waits)
        pipeline_serve_workers(pipeline);
}

/* Tasks run unwatched on a new CPU until it has its events. */
static void note_cpus_changed(struct pipeline *pipeline, int64_t time)
{
    if (pipeline->processes.known_since != FOREVER)
        pipeline_note_gap(pipeline, time, FOREVER);
    pipeline->cpus_changed_at = time;
}

static void take_record(struct pipeline *pipeline, struct span record)
{
    const struct record_header *header = (const struct record_header *)record.data;
    if (header->type == RECORD_OF_SOURCE) {
        pipeline->options->source->take_record(&pipeline->source, record);
    } else if (header->type == RECORD_ARGUMENTS) {
        identities_note_arguments(&pipeline->identities, record);
    } else if (header->type == RECORD_CPUS_CHANGED) {
        note_cpus_changed(pipeline, (int64_t)header->time);
    }
}

void pipeline_drain(struct pipeline *pipeline, struct ring *ring)
{
    /* In this order, every event that comes before a sample is applied before it. */
    int64_t start = clock_read(CLOCK_MONOTONIC);
    uint64_t end = ring_end(ring);
    uint64_t lost_cpu_changes = pipeline->maps->counters[0].lost_cpu_changes;
    if (TAKE(pipeline->lost_cpu_changes, lost_cpu_changes) != lost_cpu_changes)
        note_cpus_changed(pipeline, pipeline->drained_until ?: start);
    pipeline_catch_up(pipeline);
    for (struct ring_item item; ring_next(ring, end, &item);) {
        if (!item.sample) {
            take_record(pipeline, item.record);
            continue;
        }
        pipeline->new_stacks += item.sample->record->user_frame_count &&
                                (pipeline->reader.runtimes_seen & ALL_GENERATORS);
        add_sample(pipeline, item.sample);
        if (++pipeline->ring_samples % SAMPLES_BETWEEN_CATCH_UPS == 0) {
            pipeline_catch_up(pipeline);
            pipeline_serve_workers(pipeline);
        }
    }
    if (ring->position >= end) {
        pipeline->drained_until = start;
        known_stacks_limit(&pipeline->known_stacks, pipeline->maps);
    }
    pipeline_serve_workers(pipeline);
}

void pipeline_add_sleepers(struct pipeline *pipeline, struct raw_sample *samples, size_t count)
{
    struct input_tap *tap = pipeline->options->tap;
    pipeline_catch_up(pipeline);
    for (size_t i = 0; i < count; i++) {
        if (tap)
            tap->on_sleeper(tap, &samples[i]);
        add_sample(pipeline, &samples[i]);
    }
    pipeline->sleeper_samples += count;
}

/* The pool that has finished a job, or NULL. */
static const struct worker_pool *serve_once(struct pipeline *pipeline)
{
    struct worker_pool *openers = &pipeline->files.openers;
    struct worker_pool *pools[] = {&pipeline->reader.workers, &pipeline->files.copies.comparers,
                                   &pipeline->jit_rules.readers, &pipeline->jit_rules.openers,
                                   openers};
    for (size_t i = 0; i < ARRAY_COUNT(pools); i++)
        if (worker_pool_collect(pools[i]))
            return pools[i];
    for (size_t i = 0; i < ARRAY_COUNT(pools); i++)
        if ((pools[i] != openers || code_files_have_room(&pipeline->files)) &&
            worker_pool_dispatch(pools[i]))
            return pools[i];
    return NULL;
}

void pipeline_serve_workers(struct pipeline *pipeline)
{
    if (!pipeline_has_jobs(pipeline))
        return;
    /* After each reply, before the next can evict what it brought. */
    int64_t too_old = clock_read(CLOCK_MONOTONIC) - LONGEST_WAIT;
    for (const struct worker_pool *pool; (pool = serve_once(pipeline));)
        retry_waiting(pipeline, &pool->finished_key, too_old);
    if (pipeline->waiting.bytes > pipeline->waiting.byte_limit ||
        waiting_samples_since(&pipeline->waiting) < too_old)
        retry_waiting(pipeline, NULL, too_old);
}

bool pipeline_has_jobs(const struct pipeline *pipeline)
{
    return pipeline->files.openers.unfinished.count || pipeline->reader.workers.unfinished.count ||
           pipeline->files.copies.comparers.unfinished.count ||
           pipeline->jit_rules.openers.unfinished.count ||
           pipeline->jit_rules.readers.unfinished.count;
}

void pipeline_settle(struct pipeline *pipeline, int64_t deadline)
{
    for (pipeline_serve_workers(pipeline);
         pipeline_has_jobs(pipeline) && clock_read(CLOCK_MONOTONIC) < deadline;
         pipeline_serve_workers(pipeline))
        epoll_wait(pipeline->poller, &(struct epoll_event){0}, 1, WORKER_TICK / MILLISECOND);
}

void pipeline_stop_waiting(struct pipeline *pipeline)
{
    retry_waiting(pipeline, NULL, FOREVER);
}

void pipeline_tidy(struct pipeline *pipeline)
{
    int64_t horizon =
        MIN(pipeline->drained_until, waiting_samples_earliest(&pipeline->waiting)) - STAMP_DELAY;
    processes_prune(&pipeline->processes, horizon);
    identities_reconsider(&pipeline->identities);
    generated_code_prune(&pipeline->resolver.generated, &pipeline->processes);
    spaces_prune(&pipeline->spaces, horizon);
    code_files_drop_changed(&pipeline->files, TAKE(pipeline->tidied_at, horizon));
    code_files_drop_unused(&pipeline->files, horizon - FILE_IDLE_TIME);
    worker_pool_tidy(&pipeline->files.openers);
    worker_pool_tidy(&pipeline->files.copies.comparers);
    worker_pool_tidy(&pipeline->reader.workers);
    jit_rules_tidy(&pipeline->jit_rules);
    if (pipeline->rows.is_out_of_rules) {
        spaces_withdraw_all(&pipeline->spaces);
        row_pool_clear(&pipeline->rows);
    }
}

struct recording *pipeline_take(struct pipeline *pipeline, int64_t end)
{
    if (pipeline->options->source->settle)
        pipeline->options->source->settle(&pipeline->source);
    return recording_writer_take(&pipeline->writer, end);
}

struct capture_stats pipeline_stats(const struct pipeline *pipeline)
{
    struct capture_stats stats = pipeline->stats;
    struct counters totals = kernel_maps_totals(pipeline->maps);
    stats.duration =
        MIN(clock_read(CLOCK_MONOTONIC), pipeline->time.stopped_at) - pipeline->time.started_at;
    stats.taken = totals.taken + pipeline->sleeper_samples;
    stats.lost_to_full_ring = totals.lost;
    stats.untracked_threads = totals.untracked;
    stats.lost_thread_totals = totals.lost_totals;
    stats.runtimes_seen = pipeline->reader.runtimes_seen;
    stats.skipped_ticks = totals.skipped_ticks;
    stats.bpf_time = totals.run_time;
    stats.throttles = pipeline->events.throttles;
    stats.lost_task_events = pipeline->events.lost;
    stats.chunk_fills = pipeline->rows.fills;
    stats.chunk_evictions = pipeline->rows.evictions;
    stats.space_evictions = pipeline->spaces.evictions;
    stats.file_evictions = pipeline->files.evictions;
    stats.copies = pipeline->files.copies.count;
    stats.files_closed_at_limit = pipeline->files.closed_at_limit;
    stats.open_file_limit = pipeline->files.limit;
    stats.mappings_not_installed = pipeline->spaces.refusals;
    stats.mappings_dropped = pipeline->processes.dropped_mappings;
    return stats;
}
