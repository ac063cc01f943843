#include "views/trace.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/clock.h"
#include "profile/collector_log.h"
#include "profile/labels.h"
#include "profile/values.h"
#include "views/amount.h"
#include "views/frames.h"
#include "views/json.h"

enum {
    /* Over fewer periods the counter would show the sampling, and not the load. */
    PERIODS_PER_STEP = 10,
    MOST_STEPS = 5000,
    MOST_SLICES = 500000,
    FEWEST_GRID_LINES = 100,
    /* Perfetto drops what is nested deeper. One level is for the state. */
    MOST_FRAMES = 511,
    FIRST_UNUSED_TID = 1 << 22,
    OUTER_FRAMES = 110, /* of those that a deeper stack keeps */
};

struct timed_sample {
    int64_t pid;
    int64_t tid;
    int64_t start; /* since the origin */
    int64_t end;
    uint32_t id;
    bool is_running;
};

struct slice {
    const char *name; /* interned, so that the pointers can be compared */
    const char *category;
    int64_t start;
    int64_t end;
    struct frame_tier tier;
};

typedef VECTOR(struct slice) slice_vector;

struct tracer {
    const struct profile *profile;
    FILE *stream;
    struct frames frames;
    struct interner state_names;
    VECTOR(struct timed_sample) samples; /* by process, thread and time */
    int64_t origin;
    int64_t period;
    int64_t step; /* of the counters */
    int64_t length;
    int64_t grid; /* slices start and end on its multiples */
    bool only_counts;
    size_t slice_count;
    bool has_events;
    /* Of one stretch of a thread's time, parents before their children. */
    slice_vector slices;
    VECTOR(size_t) open;
};

static void tracer_deinit(struct tracer *tracer)
{
    frames_deinit(&tracer->frames);
    interner_deinit(&tracer->state_names);
    vector_deinit(&tracer->samples);
    vector_deinit(&tracer->slices);
    vector_deinit(&tracer->open);
}

static int compare_samples(const void *first, const void *second)
{
    const struct timed_sample *left = first;
    const struct timed_sample *right = second;
    int order = COMPARE(left->pid, right->pid);
    order = order ? order : COMPARE(left->tid, right->tid);
    order = order ? order : COMPARE(left->start, right->start);
    return order ? order : COMPARE(left->id, right->id);
}

static const char *label_of(const struct tracer *tracer, uint32_t sample, const char *key)
{
    const struct profile *profile = tracer->profile;
    const struct profile_label *label =
        profile_find_label(profile, profile_sample(profile, sample)->labels, key);
    return label && label->text ? profile_string(profile, label->text) : NULL;
}

static void collect_samples(struct tracer *tracer)
{
    const struct profile *profile = tracer->profile;
    tracer->origin = profile->time > 0 ? profile->time : INT64_MAX;
    for (uint32_t id = 0; id < profile_sample_count(profile); id++)
        if (profile_sample(profile, id)->time)
            tracer->origin = MIN(tracer->origin, profile_sample(profile, id)->time);

    int64_t last = 0;
    int64_t shortest = SECOND;
    for (uint32_t id = 0; id < profile_sample_count(profile); id++) {
        const struct profile_sample *sample = profile_sample(profile, id);
        if (!sample->time)
            continue;
        const char *state = label_of(tracer, id, LABEL_STATE);
        struct timed_sample timed = {
            .pid = label_number(profile, sample->labels, LABEL_PID),
            .tid = label_number(profile, sample->labels, LABEL_TID),
            .start = sample->time - tracer->origin,
            .end = MAX(values_sample_length(profile, id), 1),
            .id = id,
            .is_running = !state || strcmp(state, "running") == 0,
        };
        shortest = MIN(shortest, timed.end);
        value_add(&timed.end, timed.start);
        last = MAX(last, timed.end);
        vector_push(&tracer->samples, timed);
    }
    vector_sort(&tracer->samples, compare_samples);
    tracer->length = last;
    tracer->period = profile->period > 0 ? MIN(profile->period, SECOND) : shortest;
    tracer->step = MAX(MAX(tracer->period * PERIODS_PER_STEP, 10 * MILLISECOND), last / MOST_STEPS);
}

static void begin_event(struct tracer *tracer, char phase, const char *name, int64_t pid)
{
    fprintf(tracer->stream, "%s\n{\"ph\":\"%c\",\"name\":", tracer->has_events ? "," : "", phase);
    tracer->has_events = true;
    json_write_string(tracer->stream, name);
    fprintf(tracer->stream, ",\"pid\":%" PRId64, pid);
}

static void write_time(struct tracer *tracer, const char *key, int64_t nanoseconds)
{
    fprintf(tracer->stream, ",\"%s\":%" PRId64 ".%03d", key, (int64_t)(nanoseconds / MICROSECOND),
            (int)(nanoseconds % MICROSECOND));
}

static void write_name(struct tracer *tracer, const char *event, const char *key,
                       const struct timed_sample *sample)
{
    const char *name = label_of(tracer, sample->id, key);
    if (!name)
        return;
    begin_event(tracer, 'M', event, sample->pid);
    fprintf(tracer->stream, ",\"tid\":%" PRId64 ",\"args\":{\"name\":", sample->tid);
    json_write_string(tracer->stream, name);
    fputs("}}", tracer->stream);
}

static void write_slices(struct tracer *tracer, const struct timed_sample *thread)
{
    if (tracer->only_counts)
        tracer->slices.count = 0;
    vector_for_each(slice, &tracer->slices) {
        begin_event(tracer, 'X', slice->name, thread->pid);
        fprintf(tracer->stream, ",\"tid\":%" PRId64 ",\"cat\":\"%s\"", thread->tid,
                slice->category);
        write_time(tracer, "ts", slice->start);
        write_time(tracer, "dur", slice->end - slice->start);
        if (*slice->tier.text)
            fprintf(tracer->stream, ",\"args\":{\"tier\":\"%s\"}", slice->tier.text);
        fputc('}', tracer->stream);
    }
    tracer->slices.count = tracer->open.count = 0;
}

/* Lengthens the slice that is open at this depth if it is the same, and else starts another. */
static void extend(struct tracer *tracer, size_t depth, struct slice slice)
{
    if (depth < tracer->open.count) {
        struct slice *open = &tracer->slices.items[tracer->open.items[depth]];
        if (open->name == slice.name && open->end == slice.start &&
            strcmp(open->tier.text, slice.tier.text) == 0) {
            open->end = slice.end;
            return;
        }
    }
    tracer->open.count = depth;
    vector_push(&tracer->open, tracer->slices.count);
    vector_push(&tracer->slices, slice);
    tracer->slice_count++;
}

static const char *state_name(struct tracer *tracer, uint32_t sample)
{
    const char *state = label_of(tracer, sample, LABEL_STATE);
    const char *wait = label_of(tracer, sample, LABEL_WAIT);
    if (!state || !wait)
        return state;
    AUTO_FREE char *name = must_format("%s (%s)", state, wait);
    return interner_data(&tracer->state_names, interner_add_text(&tracer->state_names, name));
}

/* A grid samples the samples: each cell goes to the one at its middle, whatever its length. */
static int64_t on_grid(const struct tracer *tracer, int64_t time)
{
    value_add(&time, tracer->grid / 2);
    return time - time % tracer->grid;
}

static void extend_stack(struct tracer *tracer, const shown_stack *stack, size_t depth,
                         struct slice slice)
{
    for (size_t i = stack->count; i-- > 0;) {
        slice.name = frames_name(&tracer->frames, stack->items[i].function);
        slice.category = frame_kind_name(stack->items[i].kind);
        slice.tier = frame_tier(stack->items[i].binary);
        if (stack->count > MOST_FRAMES && i == stack->count - 1 - OUTER_FRAMES) {
            slice = (struct slice){"[frames left out]", frame_kind_name(FRAME_NOTE),
                                   .start = slice.start, .end = slice.end};
            i = MOST_FRAMES - OUTER_FRAMES - 1;
        }
        extend(tracer, depth++, slice);
    }
}

static bool has_counted_enough(const struct tracer *tracer)
{
    return tracer->only_counts && tracer->slice_count > MOST_SLICES;
}

static void write_thread(struct tracer *tracer, const struct timed_sample *first,
                         const struct timed_sample *limit)
{
    AUTO_VECTOR shown_stack stack = {0};
    for (const struct timed_sample *sample = first; sample < limit && !has_counted_enough(tracer);
         sample++) {
        /* Slices must not overlap, and a timer's jitter is no pause. */
        int64_t jitter = sample->is_running ? tracer->period / 2 : 0;
        bool continues = sample + 1 < limit && sample[1].start - sample->end <= jitter;
        struct slice slice = {.category = "state",
                              .start = on_grid(tracer, sample->start),
                              .end = on_grid(tracer, continues ? sample[1].start : sample->end)};
        if (slice.end == slice.start)
            continue;

        if (tracer->slices.count && tracer->slices.items[tracer->open.items[0]].end != slice.start)
            write_slices(tracer, sample);
        slice.name = state_name(tracer, sample->id);
        if (slice.name)
            extend(tracer, 0, slice);
        frames_expand(&tracer->frames, profile_sample(tracer->profile, sample->id)->stack, &stack);
        extend_stack(tracer, &stack, slice.name != NULL, slice);
    }
    write_slices(tracer, first);
}

static void write_counter(struct tracer *tracer, const struct timed_sample *first,
                          const struct timed_sample *limit)
{
    AUTO_VECTOR VECTOR(int64_t) busy = {0};
    int64_t step = tracer->step;
    int64_t first_step = INT64_MAX;
    for (const struct timed_sample *sample = first; sample < limit; sample++)
        first_step = MIN(first_step, sample->start / step);
    for (const struct timed_sample *sample = first; sample < limit; sample++) {
        for (int64_t at = sample->start; sample->is_running && at < sample->end;) {
            size_t index = at / step - first_step;
            int64_t part = MIN(sample->end - at, step - at % step);
            vector_resize(&busy, MAX(busy.count, index + 2)); /* so that it ends at zero */
            value_add(&busy.items[index], part);
            at += part;
        }
    }
    for (size_t i = 0; i < busy.count; i++) {
        int64_t time;
        if ((i > 0 && busy.items[i] == busy.items[i - 1]) ||
            __builtin_mul_overflow(first_step + i, step, &time))
            continue;
        begin_event(tracer, 'C', "CPU", first->pid);
        write_time(tracer, "ts", time);
        fprintf(tracer->stream, ",\"args\":{\"cores\":%.3f}}",
                (double)busy.items[i] / (double)step);
    }
}

static const struct timed_sample *end_of_thread(const struct timed_sample *first,
                                                const struct timed_sample *limit)
{
    const struct timed_sample *end = first;
    while (end < limit && end->pid == first->pid && end->tid == first->tid)
        end++;
    return end;
}

static void write_process(struct tracer *tracer, const struct timed_sample *first,
                          const struct timed_sample *limit)
{
    const struct timed_sample *latest = first;
    for (const struct timed_sample *sample = first; sample < limit; sample++)
        latest = sample->start > latest->start ? sample : latest;
    write_name(tracer, "process_name",
               label_of(tracer, latest->id, LABEL_SERVICE) ? LABEL_SERVICE : LABEL_PROCESS, latest);
    write_counter(tracer, first, limit);
    for (const struct timed_sample *end; first < limit; first = end) {
        end = end_of_thread(first, limit);
        write_name(tracer, "thread_name", LABEL_THREAD, end - 1);
        write_thread(tracer, first, end);
    }
}

static void write_collector_slice(struct tracer *tracer, const struct collector_log *log,
                                  const char *name, int64_t end, int64_t length)
{
    end += log->totals.start - tracer->origin;
    if (end < length)
        return;
    begin_event(tracer, 'X', name, log->totals.pid);
    fprintf(tracer->stream, ",\"tid\":%" PRId64 ",\"cat\":\"collector\"",
            FIRST_UNUSED_TID + log->totals.pid);
    write_time(tracer, "ts", end - length);
    write_time(tracer, "dur", length);
    fputc('}', tracer->stream);
}

static void write_cycle(struct tracer *tracer, const struct collector_log *log,
                        const struct collector_cycle *cycle)
{
    AUTO_FREE char *name = must_format("GC %" PRId64, cycle->number);
    write_collector_slice(tracer, log, name, cycle->end, cycle->length ?: cycle->pause);
    if (cycle->length)
        write_collector_slice(tracer, log, "pause", cycle->end - cycle->length + cycle->first_pause,
                              cycle->first_pause);
    write_collector_slice(tracer, log, cycle->length ? "pause" : "both pauses", cycle->end,
                          cycle->length ? cycle->last_pause : cycle->pause);
}

static void write_point(struct tracer *tracer, const struct collector_log *log,
                        const struct collector_point *point)
{
    int64_t time = MAX(log->totals.start + point->time - tracer->origin, 0);
    begin_event(tracer, 'C', "Go heap", log->totals.pid);
    write_time(tracer, "ts", time);
    fprintf(tracer->stream,
            ",\"args\":{\"in use\":%" PRId64 ",\"live\":%" PRId64 ",\"goal\":%" PRId64 "}}",
            point->heap_in_use, point->live_heap, point->heap_goal);
    begin_event(tracer, 'C', "Goroutines", log->totals.pid);
    write_time(tracer, "ts", time);
    fprintf(tracer->stream, ",\"args\":{\"count\":%" PRId64 "}}", point->goroutines);
}

/* Go's collector is shown as one more thread of its process. */
static void write_collectors(struct tracer *tracer)
{
    CLEANUP(collector_log_deinit) struct collector_log log = {0};
    for (size_t comment = 0; collector_log_next(tracer->profile, &comment, &log);) {
        begin_event(tracer, 'M', "thread_name", log.totals.pid);
        fprintf(tracer->stream, ",\"tid\":%" PRId64 ",\"args\":{\"name\":\"Go collector\"}}",
                FIRST_UNUSED_TID + log.totals.pid);
        vector_for_each(cycle, &log.cycles)
            write_cycle(tracer, &log, cycle);
        vector_for_each(point, &log.points)
            write_point(tracer, &log, point);
    }
}

static bool has_too_many_slices(struct tracer *tracer)
{
    tracer->only_counts = true;
    tracer->slice_count = 0;
    const struct timed_sample *samples = tracer->samples.items;
    for (size_t first = 0, end; first < tracer->samples.count; first = end) {
        end = end_of_thread(samples + first, samples + tracer->samples.count) - samples;
        write_thread(tracer, samples + first, samples + end);
    }
    tracer->only_counts = false;
    return tracer->slice_count > MOST_SLICES;
}

static void choose_grid(struct tracer *tracer)
{
    tracer->grid = 1;
    while (tracer->grid < tracer->length / FEWEST_GRID_LINES && has_too_many_slices(tracer))
        tracer->grid = MAX(tracer->grid * 2, MAX(tracer->length / MOST_SLICES / 8, MICROSECOND));
    if (tracer->grid > 1)
        log_warning("the trace shows each thread every %s, to stay small enough to open; "
                    "--from, --to and --label give a closer look",
                    amount_of_time(tracer->grid).text);
}

int trace_write(const struct view *view, FILE *stream)
{
    CLEANUP(tracer_deinit) struct tracer tracer = {.profile = view->profile, .stream = stream};
    frames_init_for_view(&tracer.frames, view);
    collect_samples(&tracer);
    choose_grid(&tracer);
    fputs("{\"displayTimeUnit\":\"ms\",\"traceEvents\":[", stream);
    const struct timed_sample *samples = tracer.samples.items;
    for (size_t first = 0, end = 0; first < tracer.samples.count; first = end) {
        while (end < tracer.samples.count && samples[end].pid == samples[first].pid)
            end++;
        write_process(&tracer, samples + first, samples + end);
    }
    if (tracer.samples.count)
        write_collectors(&tracer);
    fputs("\n]}\n", stream);
    return 0;
}
