#include "sources/events/events.h"

#include <errno.h>

static void weigh(const struct source_run *run, const struct raw_sample *sample,
                  struct recorded_sample recorded)
{
    const struct events_details *details = &sample->record->details.events;
    int64_t values[1 + MAX_EVENTS] = {1};
    values[1 + details->event % MAX_EVENTS] = (int64_t)details->weight;
    recorded.labels = recording_writer_add_labels(run->writer, sample, NULL, 0);
    recording_add_sample(run->writer->recording, recorded, values);
}

/* Tracepoints and probes go on firing until they are taken off. */
static bool counts(const struct source_run *run, const struct sample_record *record)
{
    return (int64_t)record->header.time < run->time->stopped_at;
}

/* Commas part events as in perf, but not inside a C++ name. */
static size_t length_of_first(const char *list)
{
    size_t length = 0;
    for (int depth = 0; list[length] && (depth || list[length] != ','); length++)
        depth += !!strchr("<([", list[length]) - (depth && strchr(">)]", list[length]));
    return length;
}

static int add_event(struct chosen_events *events, const char *name, struct error *error)
{
    for (size_t i = 0; i < events->count; i++)
        if (strcmp(events->items[i].name, name) == 0)
            return 0;
    if (events->count == MAX_EVENTS)
        return error_set(error, -E2BIG, "too many events: give at most %d", MAX_EVENTS);
    struct event *event = &events->items[events->count++];
    int result = event_find(name, event, error);
    events->sample_types[events->count] = (struct sample_type){event->name, event->unit};
    return result;
}

static int prepare(struct capture_options *options, struct error *error)
{
    struct chosen_events *events = options->prepared = must_calloc(1, sizeof(*events));
    vector_for_each(list, &options->events) {
        for (const char *rest = *list; *rest; rest += *rest == ',') {
            AUTO_FREE char *name = must_have(strndup(rest, length_of_first(rest)));
            rest += strlen(name);
            int result = add_event(events, name, error);
            if (result < 0)
                return result;
        }
    }
    events->sample_types[0] = (struct sample_type){"samples", "count"};
    events->source = *options->source;
    events->source.sample_types = events->sample_types;
    events->source.default_sample_type = events->items[0].name;
    events->source.period_type = events->sample_types[1];
    events->source.period = options->period ?: 1;
    options->source = &events->source;
    return 0;
}

static const struct source events_source = {
    .name = "events",
    .triggers = {&events_trigger},
    .advice_if_empty = "None of the events fired in a target.",
    .is_thinned = true,
    .prepare = prepare,
    .weigh = weigh,
    .counts = counts,
};

int events_add_option(void *field, const char *argument, struct error *error)
{
    struct capture_options *options = field;
    if (!*argument || *argument == ',' || strlen(argument) >= EVENT_NAME_SIZE)
        return error_set(error, -EINVAL,
                         "expected an event such as page-faults, cycles, "
                         "syscalls:sys_enter_write or a function's name, in under %d bytes",
                         EVENT_NAME_SIZE);
    vector_push(&options->events, argument);
    options->source = &events_source;
    return 0;
}
