/* The source behind -e: each event that the user names is a sample type. */
#pragma once

#include "cli/options.h"
#include "sources/events/event.h"
#include "sources/source.h"

/* For -e. The field is the capture_options. */
option_setter events_add_option;

/* The source, once it has been prepared. */
struct chosen_events {
    struct source source;
    struct sample_type sample_types[1 + MAX_EVENTS + 1];
    struct event items[MAX_EVENTS];
    size_t count;
};

static inline const struct chosen_events *chosen_events_of(const struct capture_options *options)
{
    return (const struct chosen_events *)options->source;
}

extern const struct trigger events_trigger;

/* For the events that are functions. */
bool events_plan_probes(const struct capture_options *options, struct probe_plan *plan);
