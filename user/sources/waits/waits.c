/* Time off a CPU, and wall time: how much each sample stands for, and in which state. */
#include <sys/param.h>

#include "bpf/sources/waits/records.h"
#include "sources/clock/clock.h"
#include "sources/waits/accounts.h"
#include "sources/waits/trigger.h"
#include "sources/waits/wait_kind.h"

struct waits_state {
    struct accounts accounts;
    double uncounted_waits; /* the fraction that is carried to the next sample */
};

static void weigh_tick(const struct source_run *run, const struct raw_sample *sample,
                       struct recorded_sample recorded)
{
    struct waits_state *state = run->state;
    const struct source_label running = {LABEL_STATE, .text = thread_state_name(THREAD_RUNNING)};
    int64_t period = clock_period(run->options);
    recorded.labels = recording_writer_add_labels(run->writer, sample, &running, 1);
    uint32_t id =
        recording_add_sample(run->writer->recording, recorded, (const int64_t[]){1, period});
    accounts_add_estimate(&state->accounts, sample->record->tid, ACCOUNT_RUNNING, id, period);
}

/* A wait is a sleep, and then a wait for a CPU. Either may be empty. It is counted once. */
static void weigh_wait(const struct source_run *run, const struct raw_sample *sample,
                       struct recorded_sample recorded)
{
    struct waits_state *state = run->state;
    const struct sample_record *record = sample->record;
    const struct waits_details *wait = &record->details.waits;
    double scale = (double)wait->weight / (double)(record->header.time - wait->since);
    state->uncounted_waits += scale;
    int64_t count = (int64_t)state->uncounted_waits;
    state->uncounted_waits -= (double)count;
    /* Beside ticks the count is of samples, and not an estimate of the waits. */
    if (run->options->source->triggers[0] == &clock_trigger)
        count = 1;

    int64_t start = MAX((int64_t)wait->since, counted_from(run->time, record->pid));
    int64_t end = MIN((int64_t)record->header.time, run->time->stopped_at);
    int64_t woken = wait->state == THREAD_RUNNABLE ? start
                    : wait->woken                  ? MIN(MAX((int64_t)wait->woken, start), end)
                                                   : end;
    int64_t length = 1LL << (63 - __builtin_clzll((record->header.time - wait->began) | 1));
    const struct {
        int64_t start;
        int64_t end;
        enum thread_state state;
        const char *kind;
    } parts[] = {
        {start, woken, wait->state, wait_kind_name(wait)},
        {woken, end, THREAD_RUNNABLE, ""},
    };
    for (size_t i = 0; i < ARRAY_COUNT(parts); i++) {
        if (parts[i].end <= parts[i].start)
            continue;
        const struct source_label labels[] = {
            {LABEL_STATE, .text = thread_state_name(parts[i].state)},
            {LABEL_WAIT, .text = parts[i].kind},
            {LABEL_WAIT_LENGTH, .number = length, .unit = "nanoseconds"},
        };
        recorded.labels =
            recording_writer_add_labels(run->writer, sample, labels, ARRAY_COUNT(labels));
        recorded.time = recorded.time ? parts[i].start : 0;
        int64_t values[] = {TAKE(count, 0),
                            (int64_t)((double)(parts[i].end - parts[i].start) * scale)};
        uint32_t id = recording_add_sample(run->writer->recording, recorded, values);
        if (scale > 1)
            accounts_add_estimate(&state->accounts, record->tid, ACCOUNT_WAITING, id,
                                  values[TIME_COLUMN]);
        else
            accounts_add_exact_wait(&state->accounts, record->tid, (int64_t)record->header.time,
                                    values[TIME_COLUMN]);
    }
}

static void weigh(const struct source_run *run, const struct raw_sample *sample,
                  struct recorded_sample recorded)
{
    (sample->record->trigger == TRIGGER_waits ? weigh_wait : weigh_tick)(run, sample, recorded);
}

static bool counts(const struct source_run *run, const struct sample_record *record)
{
    return record->trigger != TRIGGER_waits ||
           (int64_t)record->details.waits.since < run->time->stopped_at;
}

/* Notes what the kernel measured of a thread. */
static void take_totals(const struct source_run *run, struct span bytes, bool has_clock)
{
    const struct totals_record *totals = (const struct totals_record *)bytes.data;
    const struct capture_options *options = run->options;
    int64_t counted = MIN((int64_t)totals->header.time, run->time->stopped_at) -
                      MAX((int64_t)totals->since, counted_from(run->time, totals->pid));
    /* With these, samples see only some of a thread's time. */
    if (counted <= 0 || targets_come_and_go(&options->targets))
        return;
    int64_t span = (int64_t)(totals->header.time - totals->since);
    /* The switch of a thread on another CPU can tear the figures. */
    int64_t whole_run_time = MIN(MAX((int64_t)totals->run_time, 0), span);
    int64_t run_time = (int64_t)((double)whole_run_time * (double)counted / (double)span);
    /* It is not known how much of the running fell outside the time that counts. */
    int64_t doubt = MIN(whole_run_time, span - counted);
    struct measurement measured = {
        .totals = totals,
        .waiting = counted - run_time,
        .running = has_clock && !options->kernel_only ? run_time : 0,
        .most_estimated_waiting = totals->short_time + doubt,
        .running_doubt = doubt,
    };
    accounts_add_measured(&((struct waits_state *)run->state)->accounts, &measured);
}

static void take_off_cpu_totals(const struct source_run *run, struct span record)
{
    take_totals(run, record, false);
}

static void take_wall_totals(const struct source_run *run, struct span record)
{
    take_totals(run, record, true);
}

static void add_unplaced(const void *context, const struct totals_record *thread,
                         enum account_kind kind, int64_t nanoseconds)
{
    const struct source_run *run = context;
    struct recording *recording = run->writer->recording;
    struct sample_record record = {
        .pid = thread->pid, .tid = thread->tid, .cgroup = thread->cgroup};
    memcpy(record.process_name, thread->process_name, TASK_NAME_SIZE);
    memcpy(record.thread_name, thread->thread_name, TASK_NAME_SIZE);
    const struct source_label state = {
        LABEL_STATE, .text = kind == ACCOUNT_RUNNING ? thread_state_name(THREAD_RUNNING) : ""};
    struct recorded_sample recorded = {.time = recording->is_timed ? recording->start : 0};
    recorded.kernel_stack = recording_writer_end_stack(run->writer, STACK_WHOLE).id;
    recorded.user_stack = recording_writer_end_stack(run->writer, STACK_TIME_UNPLACED).id;
    recorded.labels = recording_writer_add_labels(
        run->writer, &(struct raw_sample){.record = &record}, &state, 1);
    recording_add_sample(recording, recorded, (const int64_t[]){0, nanoseconds});
    run->stats->unplaced_time += nanoseconds;
}

static void settle(const struct source_run *run)
{
    struct recording *recording = run->writer->recording;
    int64_t length = MIN(clock_read(CLOCK_MONOTONIC), run->time->stopped_at) - recording->start;
    accounts_settle(&((struct waits_state *)run->state)->accounts, recording, length,
                    clock_period(run->options), add_unplaced, run);
}

static void deinit(void *state)
{
    accounts_deinit(&((struct waits_state *)state)->accounts);
}

const struct source off_cpu_source = {
    .name = "off-cpu",
    .sample_types =
        (const struct sample_type[]){{"waits", "count"}, {"off_cpu", "nanoseconds"}, {0}},
    .triggers = {&waits_trigger},
    .needs_kernel_btf = true,
    .state_size = sizeof(struct waits_state),
    .weigh = weigh,
    .counts = counts,
    .take_record = take_off_cpu_totals,
    .settle = settle,
    .deinit = deinit,
};

const struct source wall_source = {
    .name = "wall",
    .sample_types =
        (const struct sample_type[]){{"samples", "count"}, {"wall", "nanoseconds"}, {0}},
    .triggers = {&clock_trigger, &waits_trigger},
    .needs_kernel_btf = true,
    .check_topic = "waits",
    .check_fix = "--mode off-cpu and wall need a kernel with its own BTF; --mode cpu works",
    .state_size = sizeof(struct waits_state),
    .weigh = weigh,
    .counts = counts,
    .take_record = take_wall_totals,
    .settle = settle,
    .deinit = deinit,
};
