/* Watches the collector of each Go process in a recording, whatever the recording is of. */
#include <errno.h>
#include <sys/param.h>

#include "profile/collector_log.h"
#include "profile/values.h"
#include "runtimes/go/outside/collector.h"
#include "sources/go/targets.h"

#define TIMED_INTERVAL (4 * MILLISECOND)
#define UNTIMED_INTERVAL (100 * MILLISECOND)
#define FIRST_POINT_INTERVAL (20 * MILLISECOND)
#define LONGEST_PAUSE (3600 * SECOND)
/* The runtime reads its two clocks one after the other. */
#define CLOCKS_APART MILLISECOND

enum {
    MOST_CYCLES = 20000,
    MOST_POINTS = 2000,
    REST_AFTER_COUNTING = 200,
};

struct watch {
    struct collector_log log;
    struct go_collector last;
    int64_t unix_offset;
    int64_t point_interval;
    int64_t next_point;
    int64_t goroutines;
    int64_t next_counting;
};

static void add_cycle(struct watch *watch, const struct go_pauses *pauses, uint32_t number,
                      bool is_listed)
{
    struct collector_totals *totals = &watch->log.totals;
    const int64_t *times = watch->last.times;
    int64_t end = pauses->ends[(number - 1) % GO_PAUSE_HISTORY];
    int64_t pause = pauses->lengths[(number - 1) % GO_PAUSE_HISTORY];
    if (pause < 0 || pause > LONGEST_PAUSE)
        return;
    value_add(&totals->pause_time, pause);
    totals->longest_pause = MAX(totals->longest_pause, pause);
    if (!is_listed || end < totals->start || watch->log.cycles.count >= MOST_CYCLES)
        return;
    struct collector_cycle cycle = {number, end - totals->start, .pause = pause};
    if (number == watch->last.cycles && times[0] &&
        llabs(times[3] + watch->unix_offset - end) < CLOCKS_APART) {
        cycle.length = times[3] - times[0];
        cycle.first_pause = times[1] - times[0];
        cycle.last_pause = times[3] - times[2];
    }
    vector_push(&watch->log.cycles, cycle);
}

/* The runtime remembers the pauses of the cycles that came and went between two looks. */
static void add_cycles(struct go_target *target, uint32_t known)
{
    struct watch *watch = target->state;
    uint32_t count = watch->last.cycles - known;
    struct go_pauses pauses;
    if (watch->last.cycles <= known || !go_collector_read_pauses(&target->process, &pauses))
        return;
    watch->log.totals.cycles += count;
    for (uint32_t left = MIN(count, GO_PAUSE_HISTORY - 1); left > 0; left--)
        add_cycle(watch, &pauses, watch->last.cycles - left + 1, target->run->options->is_timed);
}

static void count_goroutines(struct go_target *target, int64_t now)
{
    struct watch *watch = target->state;
    AUTO_VECTOR goroutine_vector goroutines = {0};
    int64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID);
    if (go_goroutines_list(&target->process, &goroutines, NULL) < 0)
        return;
    watch->goroutines = 0;
    vector_for_each(goroutine, &goroutines)
        watch->goroutines +=
            goroutine->state != GO_DEAD && !go_goroutine_is_system(&target->process, goroutine);
    watch->next_counting =
        now + REST_AFTER_COUNTING * (clock_read(CLOCK_THREAD_CPUTIME_ID) - start);
}

/* A long recording has its points ever further apart. */
static void add_point(struct go_target *target, int64_t now)
{
    struct watch *watch = target->state;
    struct collector_log *log = &watch->log;
    if (log->points.count == MOST_POINTS) {
        log->points.count /= 2;
        for (size_t i = 0; i < log->points.count; i++)
            log->points.items[i] = log->points.items[2 * i];
        watch->point_interval *= 2;
    }
    if (now >= watch->next_counting)
        count_goroutines(target, now);
    vector_push(&log->points,
                {MAX(now + watch->unix_offset - log->totals.start, 0), watch->last.heap_in_use,
                 watch->last.live_heap, watch->last.heap_goal, watch->goroutines});
    watch->next_point = now + watch->point_interval;
}

static int look(struct go_target *target, struct error *error)
{
    struct watch *watch = target->state;
    uint32_t known = watch->last.cycles;
    int64_t now = clock_read(CLOCK_MONOTONIC);
    int result = go_collector_read(&target->process, &watch->last, error);
    if (result < 0)
        return result;
    watch->log.totals.processors = watch->last.processors;
    add_cycles(target, known);
    if (target->run->options->is_timed && now >= watch->next_point)
        add_point(target, now);
    return 0;
}

static int begin(struct go_target *target, struct error *error)
{
    struct watch *watch = target->state;
    watch->unix_offset = clock_unix_offset();
    watch->point_interval = FIRST_POINT_INTERVAL;
    /* The first cycles of a new process are over before it is found. */
    int64_t start = target->was_running ? 0 : procfs_start_time(target->who.pid);
    watch->log.totals =
        (struct collector_totals){target->who.pid, .start = start ?: clock_read(CLOCK_REALTIME)};
    return target->was_running ? go_collector_read(&target->process, &watch->last, error) : 0;
}

static void report(struct go_target *target)
{
    struct collector_log *log = &((struct watch *)target->state)->log;
    struct recording *recording = target->run->writer.recording;
    AUTO_FREE char *text = collector_log_format(log);
    vector_push(&recording->comments, interner_add_text(&recording->strings, text));
    log->cycles.count = log->points.count = 0;
    log->totals.cycles = log->totals.pause_time = log->totals.longest_pause = 0;
}

static void deinit(void *state)
{
    collector_log_deinit(&((struct watch *)state)->log);
}

static int64_t interval(const struct capture_options *options)
{
    return options->is_timed ? TIMED_INTERVAL : UNTIMED_INTERVAL;
}

static int start(struct observer_run *run, struct error *error)
{
    static const struct go_mode mode = {
        .state_size = sizeof(struct watch),
        .interval = interval,
        .begin = begin,
        .look = look,
        .report = report,
        .deinit = deinit,
    };
    return go_targets_start(run, &mode, error);
}

const struct observer go_collector_observer =
    GO_OBSERVER(start, .patience = 15 * SECOND, .is_punctual = true);
