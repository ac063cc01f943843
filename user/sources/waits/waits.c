/* Time off a CPU, and wall time: how much each sample stands for, and in which state. */
#include <sys/param.h>

#include "bpf/sources/waits/records.h"
#include "sources/clock/clock.h"
#include "sources/waits/accounts.h"
#include "sources/waits/objects.h"
#include "sources/waits/trigger.h"
#include "sources/waits/wait_kind.h"
#include "sources/waits/wakers.h"

/* Longer than a woken thread waits for a CPU, or a sample for a file. */
#define WAKER_LIFETIME (30 * SECOND)

/* A wait that has overtaken its waker's sample, as when that waits for a file. */
struct early_wait {
    struct raw_sample sample; /* only what labels are made from */
    struct recorded_sample recorded;
};

struct waits_state {
    struct accounts accounts;
    struct wait_objects objects;
    struct wakers wakers;
    struct table early_waits; /* by wake_key */
    double uncounted_waits;   /* the fraction that is carried to the next sample */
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

struct wait_part {
    int64_t start;
    int64_t end;
    uint32_t weight; /* as BPF chose it */
    bool is_first;   /* and so counts the wait */
    struct source_label labels[5];
};

/* Beside ticks the count is of samples, and not an estimate of the waits. */
static bool counts_samples(const struct source_run *run)
{
    return run->options->source->triggers[0] == &clock_trigger;
}

static void add_part(const struct source_run *run, const struct raw_sample *sample,
                     struct recorded_sample recorded, struct wait_part *part)
{
    struct waits_state *state = run->state;
    const struct sample_record *record = sample->record;
    int64_t start = MAX(part->start, counted_from(run->time, record->pid));
    int64_t end = MIN(part->end, run->time->stopped_at);
    if (part->weight == PASSED_OVER || end <= start)
        return;
    double scale =
        part->weight == TRUE_LENGTH ? 1 : (double)part->weight / (double)(part->end - part->start);
    if (part->is_first)
        state->uncounted_waits += counts_samples(run) ? 1 : scale;
    int64_t values[] = {(int64_t)state->uncounted_waits, (int64_t)((double)(end - start) * scale)};
    state->uncounted_waits -= (double)values[0];

    size_t label_count = 0;
    while (part->labels[label_count].key)
        label_count++;
    uint64_t length = record->header.time - record->details.waits.began;
    part->labels[label_count++] = (struct source_label){
        LABEL_WAIT_LENGTH, .number = 1LL << (63 - __builtin_clzll(length | 1)),
        .unit = "nanoseconds"};
    recorded.labels = recording_writer_add_labels(run->writer, sample, part->labels, label_count);
    recorded.time = recorded.time && run->writer->recording->is_timed ? start : recorded.time;
    uint32_t id = recording_add_sample(run->writer->recording, recorded, values);
    if (part->weight == TRUE_LENGTH)
        accounts_add_exact_wait(&state->accounts, record->tid, (int64_t)record->header.time,
                                values[TIME_COLUMN]);
    else
        accounts_add_estimate(&state->accounts, record->tid, ACCOUNT_WAITING, id,
                              values[TIME_COLUMN]);
}

static uint64_t key_of_wait(const struct sample_record *record)
{
    return wake_key((pid_t)record->tid, record->details.waits.woken);
}

/* A wait is a sleep, and then a wait for a CPU. Either may be empty. */
static void add_wait(const struct source_run *run, const struct raw_sample *sample,
                     struct recorded_sample recorded)
{
    struct waits_state *state = run->state;
    const struct sample_record *record = sample->record;
    const struct waits_details *wait = &record->details.waits;
    int64_t since = (int64_t)wait->since;
    int64_t end = (int64_t)record->header.time;
    int64_t woken = wait->state == THREAD_RUNNABLE ? since
                    : wait->woken                  ? MIN(MAX((int64_t)wait->woken, since), end)
                                                   : end;
    struct wait_part runnable = {woken,
                                 end,
                                 wait->runnable_weight,
                                 woken <= MAX(since, counted_from(run->time, record->pid)) ||
                                     (counts_samples(run) && wait->sleep_weight == PASSED_OVER),
                                 {{LABEL_STATE, .text = thread_state_name(THREAD_RUNNABLE)}}};
    add_part(run, sample, recorded, &runnable);
    if (wait->sleep_weight == PASSED_OVER)
        return;

    const struct waker *waker = wakers_find(&state->wakers, key_of_wait(record));
    struct wait_object object;
    wait_object_of(sample, &object);
    enum wake_cause cause = waker ? waker->cause : WOKEN_OTHERWISE;
    if (object.needs_network_waker && cause != WOKEN_BY_NETWORK)
        object = (struct wait_object){0};
    struct wait_part sleep = {
        since,
        woken,
        wait->sleep_weight,
        true,
        {
            {LABEL_STATE, .text = thread_state_name(wait->state)},
            {LABEL_WAIT, .text = wait_kind_name(wait, object.file_mode, cause)},
            {LABEL_WAKER, .text = waker ? waker->name : ""},
            wait_object_label(&state->objects, &object, record, run->writer, recorded.user_stack),
        }};
    if (waker)
        waker_join_stacks(waker, run->writer, (pid_t)record->pid, &recorded);
    add_part(run, sample, recorded, &sleep);
    wakers_remove(&state->wakers, key_of_wait(record));
}

static void put_off(struct waits_state *state, const struct raw_sample *sample,
                    struct recorded_sample recorded)
{
    struct early_wait *early = must_calloc(1, sizeof(*early));
    raw_sample_detach(&(struct raw_sample){.record = sample->record,
                                           .details = sample->details,
                                           .labels = sample->labels,
                                           .label_runtime = sample->label_runtime},
                      &early->sample);
    const char *name = sample->thread_name;
    early->sample.thread_name = raw_sample_keep(&early->sample, name, name ? strlen(name) + 1 : 0);
    early->sample.state_key = sample->state_key;
    early->sample.state = sample->state;
    early->recorded = recorded;
    table_insert(&state->early_waits, key_of_wait(sample->record))->pointer = early;
}

static void free_early_wait(struct early_wait *early)
{
    raw_sample_deinit(&early->sample);
    free(early);
}

static void weigh(const struct source_run *run, const struct raw_sample *sample,
                  struct recorded_sample recorded)
{
    struct waits_state *state = run->state;
    const struct sample_record *record = sample->record;
    const struct waits_details *wait = &record->details.waits;
    if (record->trigger != TRIGGER_waits)
        weigh_tick(run, sample, recorded);
    else if (wait->has_waker && wait->sleep_weight != PASSED_OVER &&
             !wakers_find(&state->wakers, key_of_wait(record)) &&
             !table_find(&state->early_waits, key_of_wait(record)))
        put_off(state, sample, recorded);
    else
        add_wait(run, sample, recorded);
}

static void take_waker(const struct source_run *run, const struct raw_sample *sample,
                       struct recorded_stack user_stack)
{
    struct waits_state *state = run->state;
    const struct sample_record *record = sample->record;
    wakers_add(&state->wakers, run, sample, user_stack);
    uint64_t key = wake_key((pid_t)record->details.wakers.woken_tid, record->header.time);
    struct early_wait *early = table_get_pointer(&state->early_waits, key);
    if (!early)
        return;
    table_remove(&state->early_waits, key);
    add_wait(run, &early->sample, early->recorded);
    free_early_wait(early);
}

static bool counts(const struct source_run *run, const struct sample_record *record)
{
    const struct waits_details *wait = &record->details.waits;
    return record->trigger != TRIGGER_waits ||
           ((int64_t)wait->since < run->time->stopped_at &&
            (wait->sleep_weight != PASSED_OVER || wait->runnable_weight != PASSED_OVER));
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
    struct waits_state *state = run->state;
    table_for_each(entry, &state->early_waits) {
        struct early_wait *early = entry->pointer;
        add_wait(run, &early->sample, early->recorded);
        free_early_wait(early);
    }
    table_deinit(&state->early_waits);
    wakers_remove_before(&state->wakers, clock_read(CLOCK_MONOTONIC) - WAKER_LIFETIME);

    struct recording *recording = run->writer->recording;
    int64_t length = MIN(clock_read(CLOCK_MONOTONIC), run->time->stopped_at) - recording->start;
    accounts_settle(&state->accounts, recording, length, clock_period(run->options), add_unplaced,
                    run);
}

static void deinit(void *context)
{
    struct waits_state *state = context;
    table_for_each(entry, &state->early_waits)
        free_early_wait(entry->pointer);
    table_deinit(&state->early_waits);
    wakers_deinit(&state->wakers);
    wait_objects_deinit(&state->objects);
    accounts_deinit(&state->accounts);
}

const struct source off_cpu_source = {
    .name = "off-cpu",
    .sample_types =
        (const struct sample_type[]){{"waits", "count"}, {"off_cpu", "nanoseconds"}, {0}},
    .triggers = {&waits_trigger, &wakers_trigger},
    .needs_kernel_btf = true,
    .state_size = sizeof(struct waits_state),
    .weigh = weigh,
    .counts = counts,
    .aside_trigger = &wakers_trigger,
    .take_aside = take_waker,
    .take_record = take_off_cpu_totals,
    .settle = settle,
    .deinit = deinit,
};

const struct source wall_source = {
    .name = "wall",
    .sample_types =
        (const struct sample_type[]){{"samples", "count"}, {"wall", "nanoseconds"}, {0}},
    .triggers = {&clock_trigger, &waits_trigger, &wakers_trigger},
    .needs_kernel_btf = true,
    .check_topic = "waits",
    .check_fix = "--mode off-cpu and wall need a kernel with its own BTF; --mode cpu works",
    .state_size = sizeof(struct waits_state),
    .weigh = weigh,
    .counts = counts,
    .aside_trigger = &wakers_trigger,
    .take_aside = take_waker,
    .take_record = take_wall_totals,
    .settle = settle,
    .deinit = deinit,
};
