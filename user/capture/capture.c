#include "capture/capture.h"

#include <errno.h>
#include <malloc.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/param.h>

#include "capture/polling.h"
#include "capture/runtime_loader.h"
#include "capture/targets.h"
#include "host/host.h"
#include "host/urgency.h"

#define DRAIN_INTERVAL (250 * MILLISECOND)
#define TIDY_INTERVAL SECOND
#define HOTPLUG_SETTLING_TIME (5 * MILLISECOND)
/* How long samples that wait for files can hold up the start, a recording, and the end. */
#define PATIENCE_AT_START (500 * MILLISECOND)
#define PATIENCE_BETWEEN_RECORDINGS (200 * MILLISECOND)
#define PATIENCE_AT_END (3 * SECOND)
/* A preview goes through all of the host's threads, so its CPU time is rationed. */
#define PREVIEW_TIME_AT_ONCE (100 * MILLISECOND)
#define PREVIEW_TIME_PER_MILLISECOND (5 * MICROSECOND)
#define PREVIEW_INTERVAL (200 * MILLISECOND)

struct capture {
    struct sample_intake intake; /* first, so that it leads back here */
    const struct capture_options *options;
    struct kernel_maps maps;
    struct programs *programs;
    struct runtime_loader loader;
    struct ring ring;
    struct cpu_events cpus;
    struct pipeline pipeline;
    struct capture_stats final_stats;
    int poller;
    int wake_signal;
    int heavy_signal;

    pthread_t thread;
    bool has_thread;
    pthread_mutex_t lock; /* over everything, while the thread runs */
    pthread_cond_t has_drained;
    bool should_stop;
    struct polling polling;
    int64_t next_tidy;
    int64_t next_preview;
    struct allowance preview_time;
    int64_t reopen_at; /* FOREVER unless CPUs have come or gone */
};

static void drain(struct capture *capture)
{
    pipeline_drain(&capture->pipeline, &capture->ring);
}

/* Thousands of threads take a while, so the ring is drained between batches. */
static void add_sleepers(struct sample_intake *intake, struct raw_sample *samples, size_t count)
{
    struct capture *capture = (struct capture *)intake;
    pipeline_add_sleepers(&capture->pipeline, samples, count);
    drain(capture);
}

static void flush_triggers(struct capture *capture)
{
    trigger_for_each(trigger, capture->options->source)
        if ((*trigger)->flush)
            (*trigger)->flush(&capture->intake);
}

static bool is_sampling(const struct capture *capture)
{
    return capture->pipeline.time.stopped_at == FOREVER;
}

static void stop_counting(struct capture *capture)
{
    if (!is_sampling(capture))
        return;
    cpu_events_run_samplers(&capture->cpus, false);
    capture->pipeline.time.stopped_at = clock_read(CLOCK_MONOTONIC);
    flush_triggers(capture);
}

static int open_cpus(struct capture *capture, struct error *error)
{
    struct pipeline *pipeline = &capture->pipeline;
    int result = cpu_events_open(&capture->cpus, capture->programs, capture->options,
                                 &capture->maps.sizes, capture->poller, error);
    pipeline->events.rings.count = 0;
    vector_for_each(cpu, &capture->cpus.cpus)
        task_events_add_ring(&pipeline->events, cpu->page);
    /* Only from here on is every CPU watched. */
    pipeline->processes.known_since = clock_read(CLOCK_MONOTONIC);
    return result;
}

/* Once the change has settled, opens every CPU's events anew. */
static void follow_hotplug(struct capture *capture)
{
    int64_t now = clock_read(CLOCK_MONOTONIC);
    if (TAKE(capture->pipeline.cpus_changed_at, 0))
        capture->reopen_at = now + HOTPLUG_SETTLING_TIME;
    if (!is_sampling(capture))
        capture->reopen_at = FOREVER;
    if (now < capture->reopen_at)
        return;
    cpu_events_run_samplers(&capture->cpus, false);
    drain(capture);
    capture->pipeline.cpus_changed_at = 0;
    capture->reopen_at = FOREVER;
    cpu_events_close(&capture->cpus);
    struct error error;
    if (open_cpus(capture, &error) < 0)
        log_warning("CPUs came or went, and some are no longer sampled: %s", error.message);
    capture->pipeline.must_read_targets_anew = true;
    cpu_events_run_samplers(&capture->cpus, true);
}

static void use_programs(struct capture *capture, struct programs *programs)
{
    capture->intake.programs = capture->programs = programs;
    programs_make_current(programs, &capture->maps);
}

static void list_interpreters(struct capture *capture)
{
    if (capture->maps.known_interpreters->count != capture->pipeline.reader.interpreters.count)
        *capture->maps.known_interpreters = capture->pipeline.reader.interpreters;
}

static void follow_runtimes(struct capture *capture)
{
    list_interpreters(capture);
    struct programs *previous = capture->programs;
    struct programs *loaded = is_sampling(capture)
                                  ? runtime_loader_poll(&capture->loader, previous,
                                                        capture->pipeline.reader.runtimes_seen)
                                  : NULL;
    if (!loaded)
        return;
    int result = cpu_events_go_over(&capture->cpus, loaded, &capture->maps);
    use_programs(capture, loaded);
    probes_drop_old_load(capture->pipeline.probes);
    if (result < 0)
        log_warning("some CPUs are no longer sampled: %s", strerror(-result));
    programs_destroy(previous);
}

static void preview_triggers(struct capture *capture, int64_t now)
{
    if (!(capture->pipeline.reader.runtimes_seen & ALL_GENERATORS) || !is_sampling(capture) ||
        now < capture->next_preview ||
        !allowance_remains(&capture->preview_time, PREVIEW_TIME_AT_ONCE,
                           PREVIEW_TIME_PER_MILLISECOND))
        return;
    capture->next_preview = now + PREVIEW_INTERVAL;
    trigger_for_each(trigger, capture->options->source) {
        if (!(*trigger)->preview)
            continue;
        int64_t spent_before = clock_read(CLOCK_THREAD_CPUTIME_ID);
        (*trigger)->preview(&capture->intake);
        capture->preview_time.left -= clock_read(CLOCK_THREAD_CPUTIME_ID) - spent_before;
    }
}

/* Returns when it should be called again at the latest. */
static int64_t do_rounds(struct capture *capture)
{
    struct pipeline *pipeline = &capture->pipeline;
    int64_t duration = capture->options->duration;
    int64_t deadline =
        duration && is_sampling(capture) ? pipeline->time.started_at + duration : FOREVER;
    if (clock_read(CLOCK_MONOTONIC) >= deadline)
        stop_counting(capture);
    drain(capture);
    follow_hotplug(capture);
    follow_runtimes(capture);
    if (is_sampling(capture))
        cpu_events_tune(&capture->cpus, capture->programs, &capture->maps);
    if (TAKE(pipeline->must_read_targets_anew, false))
        targets_read(pipeline);
    int64_t now = clock_read(CLOCK_MONOTONIC);
    preview_triggers(capture, now);
    if (now >= capture->next_tidy) {
        pipeline_tidy(pipeline);
        capture->next_tidy = now + TIDY_INTERVAL;
    }
    if (!capture->options->source->needs_whole_window &&
        recording_writer_is_heavy(&pipeline->writer))
        eventfd_write(capture->heavy_signal, 1);
    int64_t pause = pipeline_has_jobs(pipeline) ? WORKER_TICK : DRAIN_INTERVAL;
    struct stack_counts stacks = {pipeline->new_stacks, pipeline->stats.by_end[STACK_CODE_GONE]};
    int64_t until_poll = polling_pause(&capture->polling, &capture->maps, stacks, now);
    pause = MIN(pause, until_poll);
    return MIN(MIN(now + pause, deadline), capture->reopen_at);
}

static void *run_thread(void *context)
{
    struct capture *capture = context;
    /* On a busy machine, a brief process is gone unless its first sample is read at once. */
    urgency_enrol(gettid(), URGENT_NICENESS);
    pthread_setname_np(pthread_self(), "bpfprof-drain");
    pthread_mutex_lock(&capture->lock);
    while (!capture->should_stop) {
        int64_t wait = do_rounds(capture) - clock_read(CLOCK_MONOTONIC);
        pthread_cond_signal(&capture->has_drained);
        pthread_mutex_unlock(&capture->lock);
        struct epoll_event events[16];
        epoll_wait(capture->poller, events, ARRAY_COUNT(events),
                   wait > 0 ? (wait + MILLISECOND - 1) / MILLISECOND : 0);
        pthread_mutex_lock(&capture->lock);
    }
    pthread_mutex_unlock(&capture->lock);
    urgency_withdraw(gettid());
    return NULL;
}

/* By edge, so that only the wake-ups that the BPF side asks for count. */
static int watch(const struct capture *capture, int descriptor)
{
    struct epoll_event edge = {.events = EPOLLIN | EPOLLET};
    return descriptor < 0 || epoll_ctl(capture->poller, EPOLL_CTL_ADD, descriptor, &edge) < 0
               ? -errno
               : 0;
}

static int choose_sizes(const struct capture_options *options, struct kernel_maps *maps,
                        struct error *error)
{
    int result = sizes_choose(options, &maps->sizes);
    if (result < 0)
        return error_set(error, result,
                         "cannot list the CPUs in /sys/devices/system/cpu: %s; mount sysfs on /sys",
                         strerror(-result));
    return 0;
}

static int load(struct capture *capture, struct error *error)
{
    const struct capture_options *options = capture->options;
    struct pipeline *pipeline = &capture->pipeline;
    uint32_t runtimes_seen = 0;
    if (!options->kernel_only) {
        worker_pool_warm_up(&pipeline->files.openers);
        worker_pool_warm_up(&pipeline->reader.workers);
        runtimes_seen = targets_find_runtimes(pipeline);
    }
    struct programs *programs;
    int result = programs_load(options, runtimes_seen, NULL, &capture->maps, &programs, error);
    if (result < 0)
        return result;
    capture->programs = programs;
    programs_announce(programs, &pipeline->events);
    pipeline_use_maps(pipeline);
    list_interpreters(capture);
    result = watch(capture, capture->maps.records)
                 ?: ring_init(&capture->ring, capture->maps.records, capture->maps.sizes.ring);
    if (result < 0)
        return host_explain_failure("map the ring buffer", result, error);
    capture->ring.tap = options->tap;
    return programs_attach_all(programs, error);
}

static int start(struct capture *capture, struct error *error)
{
    struct pipeline *pipeline = &capture->pipeline;
    int result = load(capture, error) ?: open_cpus(capture, error);
    if (result < 0)
        return result;
    targets_list(&capture->options->targets, &capture->maps);
    targets_read(pipeline);
    if ((result = probes_start(capture->options, &capture->maps, capture->programs,
                               &pipeline->probes, error)) < 0)
        return result;
    capture->loader.probes = pipeline->probes;
    use_programs(capture, capture->programs);
    trigger_for_each(trigger, capture->options->source)
        if ((*trigger)->start && (result = (*trigger)->start(&capture->intake)) < 0)
            return host_explain_failure("go through the running threads", result, error);
    if (pipeline->waiting.queue.count)
        pipeline_settle(pipeline, clock_read(CLOCK_MONOTONIC) + PATIENCE_AT_START);

    pipeline->time.started_at = pipeline->writer.recording->start = clock_read(CLOCK_MONOTONIC);
    cpu_events_run_samplers(&capture->cpus, true);
    if ((result = -pthread_create(&capture->thread, NULL, run_thread, capture)) < 0)
        return host_explain_failure("start a thread", result, error);
    capture->has_thread = true;
    return 0;
}

int capture_start(const struct capture_options *options, struct capture **capture,
                  struct error *error)
{
    struct kernel_maps maps;
    kernel_maps_init(&maps);
    int result = choose_sizes(options, &maps, error);
    if (result < 0)
        return result;
    struct capture *created = must_calloc(1, sizeof(*created));
    *created = (struct capture){
        .intake.add = add_sleepers,
        .options = options,
        .maps = maps,
        .poller = epoll_create1(EPOLL_CLOEXEC),
        .wake_signal = eventfd(0, EFD_CLOEXEC),
        .heavy_signal = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .has_drained = PTHREAD_COND_INITIALIZER,
        .reopen_at = FOREVER,
    };
    created->loader =
        (struct runtime_loader){options, &created->maps, .done_signal = created->wake_signal};
    pipeline_init(&created->pipeline, options, &created->maps, created->poller);
    result = created->heavy_signal < 0 ? -errno : watch(created, created->wake_signal);
    result = result < 0 ? host_explain_failure("open descriptors", result, error)
                        : start(created, error);
    if (result < 0)
        capture_destroy(created);
    else
        *capture = created;
    return result;
}

static struct capture_stats read_stats(const struct capture *capture)
{
    struct capture_stats stats = pipeline_stats(&capture->pipeline);
    stats.failed_sweeps = capture->intake.failed_sweeps;
    probes_read_stats(capture->pipeline.probes, &stats);
    stats.map_bytes = programs_map_bytes(capture->programs);
    return stats;
}

static void unload(struct capture *capture)
{
    pipeline_release(&capture->pipeline);
    runtime_loader_deinit(&capture->loader);
    probes_destroy(TAKE(capture->pipeline.probes, NULL));
    cpu_events_close(&capture->cpus);
    ring_deinit(&capture->ring);
    programs_destroy(TAKE(capture->programs, NULL));
    kernel_maps_deinit(&capture->maps);
}

/*
 * A program that was running on another CPU when sampling ended may still send its sample. So the
 * figures that are returned are the very ones that were found to add up.
 */
static struct capture_stats drain_the_last(struct capture *capture, int64_t deadline)
{
    for (;; usleep(1000)) {
        drain(capture);
        pipeline_stop_waiting(&capture->pipeline);
        struct capture_stats stats = read_stats(capture);
        if (stats.taken - stats.lost_to_full_ring ==
                capture->pipeline.ring_samples + capture->pipeline.sleeper_samples ||
            clock_read(CLOCK_MONOTONIC) > deadline)
            return stats;
    }
}

/* Waits, with the lock, for the thread to finish the samples that came before now. */
static void await_waiting_samples(struct capture *capture, int64_t patience)
{
    int64_t now = clock_read(CLOCK_MONOTONIC);
    struct timespec deadline = {(now + patience) / SECOND, (now + patience) % SECOND};
    eventfd_write(capture->wake_signal, 1);
    while (waiting_samples_since(&capture->pipeline.waiting) <= now &&
           pthread_cond_clockwait(&capture->has_drained, &capture->lock, CLOCK_MONOTONIC,
                                  &deadline) == 0)
        continue;
}

void capture_stop(struct capture *capture)
{
    if (!capture->has_thread)
        return;
    pthread_mutex_lock(&capture->lock);
    stop_counting(capture);
    drain(capture);
    /* The programs run on meanwhile, since they tell whether a sleeping thread has woken. */
    await_waiting_samples(capture, PATIENCE_AT_END);
    capture->should_stop = true;
    pthread_mutex_unlock(&capture->lock);
    eventfd_write(capture->wake_signal, 1);
    pthread_join(capture->thread, NULL);
    capture->has_thread = false;
    pipeline_stop_waiting(&capture->pipeline);
    programs_make_current(NULL, &capture->maps);
    probes_stop(capture->pipeline.probes);
    capture->final_stats = drain_the_last(capture, clock_read(CLOCK_MONOTONIC) + SECOND);
    unload(capture);
    /* What the draining thread freed is in an arena that naming does not draw on. */
    malloc_trim(0);
}

void capture_destroy(struct capture *capture)
{
    if (!capture)
        return;
    capture_stop(capture);
    unload(capture);
    pipeline_deinit(&capture->pipeline);
    close_descriptor(&capture->poller);
    close_descriptor(&capture->wake_signal);
    close_descriptor(&capture->heavy_signal);
    free(capture);
}

struct recording *capture_take(struct capture *capture)
{
    pthread_mutex_lock(&capture->lock);
    int64_t end = MIN(clock_read(CLOCK_MONOTONIC), capture->pipeline.time.stopped_at);
    if (is_sampling(capture))
        flush_triggers(capture);
    if (capture->has_thread) {
        drain(capture);
        await_waiting_samples(capture, PATIENCE_BETWEEN_RECORDINGS);
    }
    struct recording *recording = pipeline_take(&capture->pipeline, end);
    capture->final_stats.unplaced_time = capture->pipeline.stats.unplaced_time;
    eventfd_t ignored;
    eventfd_read(capture->heavy_signal, &ignored);
    pthread_mutex_unlock(&capture->lock);
    return recording;
}

struct recording *capture_draft(struct capture *capture, struct drafted_values *drafted)
{
    pthread_mutex_lock(&capture->lock);
    struct recording *draft = recording_draft(capture->pipeline.writer.recording, drafted);
    draft->end = MIN(capture->pipeline.drained_until, capture->pipeline.time.stopped_at);
    draft->end = MAX(draft->end, draft->start);
    pthread_mutex_unlock(&capture->lock);
    return draft;
}

int capture_heavy_descriptor(const struct capture *capture)
{
    return capture->heavy_signal;
}

bool capture_lists_id(const struct capture *capture, pid_t id)
{
    return kernel_maps_lists_id(&capture->maps, id);
}

struct capture_stats capture_read_stats(struct capture *capture)
{
    pthread_mutex_lock(&capture->lock);
    struct capture_stats stats = capture->has_thread ? read_stats(capture) : capture->final_stats;
    pthread_mutex_unlock(&capture->lock);
    return stats;
}

int capture_probe(const struct capture_options *options, struct error *error)
{
    CLEANUP(kernel_maps_deinit) struct kernel_maps maps;
    kernel_maps_init(&maps);
    struct programs *programs = NULL;
    int result = choose_sizes(options, &maps, error)
                     ?: programs_load(options, ALL_RUNTIMES, NULL, &maps, &programs, error);
    programs_destroy(programs);
    return result;
}
