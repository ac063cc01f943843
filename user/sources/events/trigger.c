/* Opens each event in the kernel, with the program that is its own. */
#include <sys/ioctl.h>
#include <sys/param.h>

#include "base/file.h"
#include "base/text.h"
#include "sources/events/events.h"

#define TUNING_INTERVAL (100 * MILLISECOND)

enum {
    /* A software event is divided only while BPF still sees this many for each that it samples. */
    SEEN_FOR_EACH_SAMPLE = 16
};

struct program_name {
    char text[32];
};

static struct program_name program_for(bool is_tracepoint, size_t event)
{
    struct program_name name;
    snprintf(name.text, sizeof(name.text), "events_on_%s_%zu",
             is_tracepoint ? "tracepoint" : "counter", event % MAX_EVENTS);
    return name;
}

static bool is_on_each_cpu(const struct event *event)
{
    return event->kind == EVENT_SOFTWARE || event->kind == EVENT_COUNTER;
}

static void configure(struct programs *programs, const struct capture_options *options,
                      const struct sizes *sizes, struct trigger_settings *settings)
{
    const struct chosen_events *events = chosen_events_of(options);
    settings->events = (struct events_settings){.rate = options->rate, .period = options->period};
    bool has_function = false;
    for (size_t i = 0; i < MAX_EVENTS; i++) {
        const struct event *event = &events->items[i];
        if (i >= events->count || !is_on_each_cpu(event))
            programs_leave_out(programs, program_for(false, i).text);
        if (event->kind != EVENT_TRACEPOINT)
            programs_leave_out(programs, program_for(true, i).text);
        has_function |= event->kind == EVENT_FUNCTION;
        settings->events.paced_by_kernel |= (event->kind == EVENT_COUNTER) << i;
        /* It would be the same few frames each time, and hide the caller from the summary. */
        if (starts_with(event->name, "syscalls:") && !options->kernel_only)
            settings->events.without_kernel_stack |= 1U << i;
    }
    if (!has_function)
        programs_leave_out(programs, "events_on_call");
    programs_set_entries(programs, "events_states", sizes->cpus * MAX_EVENTS);
    programs_set_entries(programs, "events_seen", sizes->cpus * MAX_EVENTS);
}

/* A tracepoint's program runs for every task, whichever one the event was opened for. */
static int attach(struct programs *programs)
{
    const struct chosen_events *events = chosen_events_of(programs_options(programs));
    int result = 0;
    for (size_t i = 0; result == 0 && i < events->count; i++)
        if (events->items[i].kind == EVENT_TRACEPOINT)
            result = programs_attach_to_event(programs, program_for(true, i).text,
                                              event_open_here(&events->items[i]));
    return result;
}

/* The kernel lowers its limit by itself where interrupts are slow, even below the default rate. */
static long counter_rate(const struct capture_options *options)
{
    long limit = options->rate;
    file_read_number("/proc/sys/kernel/perf_event_max_sample_rate", &limit);
    return MIN(limit, options->rate);
}

static int open_on_cpu(const struct programs *programs, const struct capture_options *options,
                       struct cpu_event *cpu)
{
    const struct chosen_events *events = chosen_events_of(options);
    int result = 0;
    for (size_t i = 0; result == 0 && cpu->is_chosen && i < events->count; i++) {
        const struct event *event = &events->items[i];
        struct perf_event_attr attributes = event->attributes;
        attributes.freq = event->kind == EVENT_COUNTER && !options->period;
        attributes.sample_period =
            event->kind == EVENT_COUNTER ? options->period ?: counter_rate(options) : 1;
        if (is_on_each_cpu(event))
            result = cpu_event_add_sampler(
                cpu, attributes, programs_descriptor(programs, program_for(false, i).text));
    }
    return result;
}

/* A prime, and not always the same, so that it cannot stay in step with a loop. */
static uint64_t choose_divider(double wanted, int64_t now)
{
    static const uint16_t primes[] = {7, 11, 13, 17, 23, 29, 37, 47, 61, 79, 101, 127, 163, 211};
    size_t count = 0;
    while (count < ARRAY_COUNT(primes) && primes[count] <= wanted)
        count++;
    return count < 2 ? 1 : primes[count - 1 - (now / MILLISECOND & 1)];
}

static void set_divider(struct trigger_event *opened, uint64_t divider)
{
    if (divider == (opened->period ?: 1))
        return;
    /* The kernel goes on reporting the old period after a change to 1, until it is enabled anew. */
    if (divider == 1)
        ioctl(opened->descriptor, PERF_EVENT_IOC_DISABLE, 0);
    ioctl(opened->descriptor, PERF_EVENT_IOC_PERIOD, &divider);
    if (divider == 1)
        ioctl(opened->descriptor, PERF_EVENT_IOC_ENABLE, 0);
    opened->period = divider;
}

/* The kernel skips a software event for much less than it costs to have BPF do so. */
static void tune_cpu(const struct programs *programs, struct kernel_maps *maps,
                     struct cpu_event *cpu)
{
    (void)maps;
    const struct capture_options *options = programs_options(programs);
    const struct chosen_events *events = chosen_events_of(options);
    int64_t now = clock_read(CLOCK_MONOTONIC);
    for (size_t i = 0, next = 0; !options->period && next < cpu->trigger_events.count; i++) {
        struct trigger_event *opened = &cpu->trigger_events.items[next];
        next += is_on_each_cpu(&events->items[i]);
        uint64_t count;
        if (events->items[i].kind != EVENT_SOFTWARE || now - opened->counted_at < TUNING_INTERVAL ||
            programs_look_up(programs, "events_seen", &(uint32_t){cpu->number * MAX_EVENTS + i},
                             &count) < 0)
            continue;
        double rate = (double)(count - opened->count) * SECOND / (double)(now - opened->counted_at);
        set_divider(opened, choose_divider(rate / options->rate / SEEN_FOR_EACH_SAMPLE, now));
        opened->count = count;
        opened->counted_at = now;
    }
}

const struct trigger events_trigger = {
    .name = "events",
    .id = TRIGGER_events,
    .configure = configure,
    .attach = attach,
    .open_on_cpu = open_on_cpu,
    .tune_cpu = tune_cpu,
    .plan_probes = events_plan_probes,
};
