#include "sources/waits/weighing.h"

#include <sys/param.h>

#include "base/clock.h"
#include "sources/waits/wait_kind.h"

int64_t counted_from(const struct collector *collector, pid_t pid)
{
    pid_t awaited = collector->options->targets.awaited_exec;
    return awaited && pid == awaited ? collector->awaited_exec_time : collector->started_at;
}

static void add_running(struct collector *collector, const struct raw_sample *sample,
                        struct recorded_sample recorded)
{
    const struct sample_record *record = sample->record;
    bool is_wall = collector->options->mode == MODE_WALL;
    struct activity activity = {.state = is_wall ? thread_state_name(THREAD_RUNNING) : NULL};
    struct recorded_values values = {1, SECOND / collector->options->rate};
    recorded.labels = builder_add_labels(&collector->builder, record, activity, sample->labels);
    uint32_t id = recording_add_sample(collector->builder.recording, recorded, values);
    if (is_wall)
        accounts_add_sampled(&collector->builder.accounts, record->tid, ACCOUNT_RUNNING, id,
                             values.nanoseconds, true);
}

/* A wait is a sleep, and then a wait for a CPU. Either may be empty. It is counted once. */
static void add_wait(struct collector *collector, const struct raw_sample *sample,
                     struct recorded_sample recorded)
{
    const struct sample_record *record = sample->record;
    const struct sample_span *span = &record->span;
    double scale = (double)span->weight / (double)(record->header.time - span->since);
    collector->wait_remainder += scale;
    int64_t count = (int64_t)collector->wait_remainder;
    collector->wait_remainder -= (double)count;

    int64_t start = MAX((int64_t)span->since, counted_from(collector, record->pid));
    int64_t end = MIN((int64_t)record->header.time, collector->stopped_at);
    int64_t woken = span->state == THREAD_RUNNABLE ? start
                    : span->woken                  ? MIN(MAX((int64_t)span->woken, start), end)
                                                   : end;
    int64_t length = 1LL << (63 - __builtin_clzll((record->header.time - span->began) | 1));
    const struct {
        int64_t start;
        int64_t end;
        struct activity activity;
    } parts[] = {
        {start, woken, {thread_state_name(span->state), wait_kind_name(span), length}},
        {woken, end, {thread_state_name(THREAD_RUNNABLE), NULL, length}},
    };
    for (size_t i = 0; i < ARRAY_COUNT(parts); i++) {
        if (parts[i].end <= parts[i].start)
            continue;
        recorded.labels =
            builder_add_labels(&collector->builder, record, parts[i].activity, sample->labels);
        recorded.time = recorded.time ? parts[i].start : 0;
        struct recorded_values values = {
            TAKE(count, 0), (int64_t)((double)(parts[i].end - parts[i].start) * scale)};
        uint32_t id = recording_add_sample(collector->builder.recording, recorded, values);
        accounts_add_sampled(&collector->builder.accounts, record->tid, ACCOUNT_WAITING, id,
                             values.nanoseconds, scale > 1);
    }
}

void add_weighed(struct collector *collector, const struct raw_sample *sample,
                 struct recorded_sample recorded)
{
    if (sample->record->span.state == THREAD_RUNNING)
        add_running(collector, sample, recorded);
    else
        add_wait(collector, sample, recorded);
}

void add_totals(struct collector *collector, const struct totals_record *totals)
{
    const struct capture_options *options = collector->options;
    int64_t counted = MIN((int64_t)totals->header.time, collector->stopped_at) -
                      MAX((int64_t)totals->since, counted_from(collector, totals->pid));
    /* With these, samples see only some of a thread's time. */
    if (counted <= 0 || options->targets.has_cpus || options->targets.names.count)
        return;
    double share = (double)counted / (double)(totals->header.time - totals->since);
    double run_time = (double)totals->run_time * share;
    struct accounts *accounts = &collector->builder.accounts;
    accounts_add_measured(accounts, totals->tid, ACCOUNT_WAITING, counted - (int64_t)run_time);
    if (options->mode == MODE_WALL && !options->kernel_only)
        accounts_add_measured(accounts, totals->tid, ACCOUNT_RUNNING, (int64_t)run_time);
}
