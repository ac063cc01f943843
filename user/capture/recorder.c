#include "capture/recorder.h"

#include <errno.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "host/host.h"
#include "sources/waits/sweep.h"
#include "sources/waits/weighing.h"

#define DRAIN_INTERVAL (250 * MILLISECOND)
#define TIDY_INTERVAL SECOND
#define HOTPLUG_SETTLING_TIME (5 * MILLISECOND)

enum {
    SAMPLES_BETWEEN_CATCH_UPS = 64,
    DRAINING_NICENESS = -10,
};

struct recorder {
    const struct capture_options *options;
    struct sampler sampler;
    struct ring ring;
    struct cpu_events cpus;
    struct collector collector;
    int poller;
    int stop_signal;
    int heavy_signal;

    pthread_t thread;
    bool has_thread;
    pthread_mutex_t lock; /* over everything, while the thread runs */
    bool should_stop;
    int64_t next_tidy;
    int64_t reopen_at; /* FOREVER unless CPUs have come or gone */
    int64_t drained_until;
};

/* Tasks run unwatched on a new CPU until it has its events. */
static void notice_hotplug(struct recorder *recorder)
{
    int64_t changed_at = TAKE(recorder->ring.cpus_changed_at, 0);
    if (changed_at && recorder->reopen_at == FOREVER)
        collector_note_gap(&recorder->collector, changed_at, FOREVER);
    if (changed_at)
        recorder->reopen_at = clock_read(CLOCK_MONOTONIC) + HOTPLUG_SETTLING_TIME;
}

static void drain(struct recorder *recorder)
{
    struct collector *collector = &recorder->collector;
    /* In this order, every event that comes before a sample is applied before it. */
    int64_t start = clock_read(CLOCK_MONOTONIC);
    uint64_t end = ring_end(&recorder->ring);
    collector_catch_up(collector);
    struct raw_sample *sample;
    for (unsigned count = 1; (sample = ring_next(&recorder->ring, end)); count++) {
        notice_hotplug(recorder);
        collector_add_sample(collector, sample);
        if (count % SAMPLES_BETWEEN_CATCH_UPS == 0)
            collector_catch_up(collector);
    }
    notice_hotplug(recorder);
    vector_for_each(totals, &recorder->ring.totals)
        add_totals(collector, totals);
    recorder->ring.totals.count = 0;
    if (recorder->ring.position >= end) {
        recorder->drained_until = start;
        known_stacks_limit(&collector->stacks, &recorder->sampler);
    }
}

static void drain_between_batches(void *recorder)
{
    drain(recorder);
}

static int sweep(struct recorder *recorder)
{
    if (recorder->options->mode == MODE_CPU)
        return 0;
    return sweep_threads(&recorder->collector, drain_between_batches, recorder);
}

static void stop_clocks(struct recorder *recorder)
{
    if (recorder->collector.stopped_at != FOREVER)
        return;
    cpu_events_run_clocks(&recorder->cpus, false);
    recorder->collector.stopped_at = clock_read(CLOCK_MONOTONIC);
    sweep(recorder);
}

/* Once the change has settled, opens every CPU's events anew. */
static void follow_hotplug(struct recorder *recorder)
{
    int64_t now = clock_read(CLOCK_MONOTONIC);
    if (recorder->collector.stopped_at != FOREVER)
        recorder->reopen_at = FOREVER;
    if (now < recorder->reopen_at)
        return;
    cpu_events_run_clocks(&recorder->cpus, false);
    drain(recorder);
    recorder->reopen_at = FOREVER;
    cpu_events_close(&recorder->cpus);
    struct error error;
    if (cpu_events_open(&recorder->cpus, &recorder->sampler, recorder->options, recorder->poller,
                        &error) < 0)
        log_warning("CPUs came or went, and some are no longer sampled: %s", error.message);
    recorder->collector.processes.known_since = clock_read(CLOCK_MONOTONIC);
    recorder->collector.must_read_targets = true;
    cpu_events_run_clocks(&recorder->cpus, true);
}

/* Returns when it should be called again at the latest. */
static int64_t do_rounds(struct recorder *recorder)
{
    struct collector *collector = &recorder->collector;
    int64_t duration = recorder->options->duration;
    int64_t deadline = duration && recorder->collector.stopped_at == FOREVER
                           ? recorder->collector.started_at + duration
                           : FOREVER;
    if (clock_read(CLOCK_MONOTONIC) >= deadline)
        stop_clocks(recorder);
    drain(recorder);
    follow_hotplug(recorder);
    if (collector->must_read_targets)
        collector_read_targets(collector);
    int64_t now = clock_read(CLOCK_MONOTONIC);
    if (now >= recorder->next_tidy) {
        /* A sample is stamped a moment before it is in the ring. */
        collector_tidy(collector, recorder->drained_until - DRAIN_INTERVAL);
        recorder->next_tidy = now + TIDY_INTERVAL;
    }
    if (builder_is_heavy(&collector->builder, recorder->sampler.sizes.code_files))
        eventfd_write(recorder->heavy_signal, 1);
    return MIN(MIN(now + DRAIN_INTERVAL, deadline), recorder->reopen_at);
}

static void *run_thread(void *context)
{
    struct recorder *recorder = context;
    /* On a busy machine, a brief process is gone unless its first sample is read at once. */
    errno = 0;
    if (getpriority(PRIO_PROCESS, gettid()) == 0 && !errno)
        setpriority(PRIO_PROCESS, gettid(), DRAINING_NICENESS);
    pthread_setname_np(pthread_self(), "bpfprof-drain");
    pthread_mutex_lock(&recorder->lock);
    while (!recorder->should_stop) {
        int64_t wait = do_rounds(recorder) - clock_read(CLOCK_MONOTONIC);
        pthread_mutex_unlock(&recorder->lock);
        struct epoll_event events[16];
        epoll_wait(recorder->poller, events, ARRAY_COUNT(events),
                   wait > 0 ? (wait + MILLISECOND - 1) / MILLISECOND : 0);
        pthread_mutex_lock(&recorder->lock);
    }
    pthread_mutex_unlock(&recorder->lock);
    return NULL;
}

/* Forks are followed by now, so the list is complete once a pass adds nothing. */
static void list_descendants(struct sampler *sampler)
{
    AUTO_VECTOR pid_vector pids = {0};
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        procfs_list_processes(&pids);
        struct task_status status;
        vector_for_each(pid, &pids)
            if (*pid != getpid() && procfs_read_status(*pid, &status) == 0 &&
                sampler_lists_id(sampler, status.parent))
                has_grown |= sampler_list_id(sampler, *pid);
    }
}

static void list_targets(struct sampler *sampler, const struct capture_targets *targets)
{
    vector_for_each(pid, &targets->pids)
        sampler_list_id(sampler, *pid);
    vector_for_each(tid, &targets->tids)
        sampler_list_id(sampler, *tid);
    if (targets->follows_children && targets->pids.count && !targets->awaited_exec)
        list_descendants(sampler);
}

static int open_descriptors(struct recorder *recorder)
{
    recorder->poller = epoll_create1(EPOLL_CLOEXEC);
    recorder->stop_signal = eventfd(0, EFD_CLOEXEC);
    recorder->heavy_signal = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    /* By edge, so that only the wake-ups that the BPF side asks for count. */
    struct epoll_event edge = {.events = EPOLLIN | EPOLLET};
    if (recorder->poller < 0 || recorder->stop_signal < 0 || recorder->heavy_signal < 0 ||
        epoll_ctl(recorder->poller, EPOLL_CTL_ADD, recorder->stop_signal, &edge) < 0 ||
        epoll_ctl(recorder->poller, EPOLL_CTL_ADD, recorder->sampler.ring, &edge) < 0)
        return -errno;
    return ring_init(&recorder->ring, recorder->sampler.ring, recorder->sampler.sizes.ring);
}

static int start(struct recorder *recorder, struct error *error)
{
    const struct capture_options *options = recorder->options;
    int result = sampler_init(&recorder->sampler, options, error);
    if (result < 0)
        return result;
    collector_init(&recorder->collector, options, &recorder->sampler, &recorder->cpus);
    if ((result = open_descriptors(recorder)) < 0)
        return host_explain_failure("map the ring buffer", result, error);
    if ((result = cpu_events_open(&recorder->cpus, &recorder->sampler, options, recorder->poller,
                                  error)) < 0)
        return result;
    /* Only from here on is every CPU watched. */
    recorder->collector.processes.known_since = clock_read(CLOCK_MONOTONIC);
    list_targets(&recorder->sampler, &options->targets);
    collector_read_targets(&recorder->collector);
    /* The first sweep finds the threads, and the second unwinds those that sleep. */
    if (options->mode != MODE_CPU &&
        ((result = sampler_attach_scheduler(&recorder->sampler)) < 0 ||
         (result = sweep(recorder)) < 0 || (result = sweep(recorder)) < 0))
        return host_explain_failure("attach to the scheduler's tracepoints", result, error);

    recorder->collector.started_at = recorder->collector.builder.recording->start =
        clock_read(CLOCK_MONOTONIC);
    cpu_events_run_clocks(&recorder->cpus, true);
    if ((result = -pthread_create(&recorder->thread, NULL, run_thread, recorder)) < 0)
        return host_explain_failure("start a thread", result, error);
    recorder->has_thread = true;
    return 0;
}

int recorder_start(const struct capture_options *options, struct recorder **recorder,
                   struct error *error)
{
    struct recorder *created = must_calloc(1, sizeof(*created));
    created->options = options;
    created->poller = created->stop_signal = created->heavy_signal = -1;
    created->reopen_at = FOREVER;
    pthread_mutex_init(&created->lock, NULL);
    int result = start(created, error);
    if (result < 0)
        recorder_destroy(created);
    else
        *recorder = created;
    return result;
}

static void update_stats(struct recorder *recorder)
{
    struct collector *collector = &recorder->collector;
    struct capture_stats *stats = &collector->stats;
    struct counters totals = sampler_totals(&recorder->sampler);
    stats->duration = MIN(clock_read(CLOCK_MONOTONIC), recorder->collector.stopped_at) -
                      recorder->collector.started_at;
    stats->lost_to_full_ring = totals.lost;
    stats->untracked_threads = totals.untracked;
    stats->bpf_time = totals.run_time;
    stats->throttles = collector->events.throttles;
    stats->lost_task_events = collector->events.lost;
    stats->map_bytes = recorder->sampler.map_bytes;
    stats->chunk_fills = collector->pool.fills;
    stats->chunk_evictions = collector->pool.evictions;
    stats->space_evictions = collector->spaces.evictions;
    stats->file_evictions = collector->files.evictions;
}

static void unload(struct recorder *recorder)
{
    cpu_events_close(&recorder->cpus);
    ring_deinit(&recorder->ring);
    collector_release_tables(&recorder->collector);
    sampler_deinit(&recorder->sampler);
}

void recorder_stop(struct recorder *recorder)
{
    if (!recorder->has_thread)
        return;
    pthread_mutex_lock(&recorder->lock);
    stop_clocks(recorder);
    recorder->should_stop = true;
    pthread_mutex_unlock(&recorder->lock);
    eventfd_write(recorder->stop_signal, 1);
    pthread_join(recorder->thread, NULL);
    recorder->has_thread = false;
    drain(recorder);
    update_stats(recorder);
    unload(recorder);
}

void recorder_destroy(struct recorder *recorder)
{
    if (!recorder)
        return;
    recorder_stop(recorder);
    unload(recorder);
    builder_deinit(&recorder->collector.builder);
    close_descriptor(&recorder->poller);
    close_descriptor(&recorder->stop_signal);
    close_descriptor(&recorder->heavy_signal);
    pthread_mutex_destroy(&recorder->lock);
    free(recorder);
}

struct recording *recorder_take(struct recorder *recorder)
{
    pthread_mutex_lock(&recorder->lock);
    int64_t end = MIN(clock_read(CLOCK_MONOTONIC), recorder->collector.stopped_at);
    if (recorder->collector.stopped_at == FOREVER)
        sweep(recorder);
    if (recorder->has_thread)
        drain(recorder);
    struct recording *recording = builder_take(&recorder->collector.builder, end);
    eventfd_t ignored;
    eventfd_read(recorder->heavy_signal, &ignored);
    pthread_mutex_unlock(&recorder->lock);
    return recording;
}

int recorder_heavy_descriptor(const struct recorder *recorder)
{
    return recorder->heavy_signal;
}

bool recorder_lists_id(const struct recorder *recorder, pid_t id)
{
    return sampler_lists_id(&recorder->sampler, id);
}

struct capture_stats recorder_stats(struct recorder *recorder)
{
    pthread_mutex_lock(&recorder->lock);
    if (recorder->has_thread)
        update_stats(recorder);
    struct capture_stats stats = recorder->collector.stats;
    pthread_mutex_unlock(&recorder->lock);
    return stats;
}

int recorder_probe(const struct capture_options *options, struct error *error)
{
    CLEANUP(sampler_deinit) struct sampler sampler;
    return sampler_init(&sampler, options, error);
}
