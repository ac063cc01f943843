#include "sources/clock/clock.h"

#include <sys/ioctl.h>

#include "base/hash.h"

static int open_on_cpu(const struct programs *programs, const struct capture_options *options,
                       struct cpu_event *cpu)
{
    if (!cpu->is_chosen)
        return 0;
    struct perf_event_attr clock = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = clock_period(options),
        .exclude_idle = options->targets.pids.count || options->targets.tids.count,
    };
    return cpu_event_add_sampler(cpu, clock, programs_descriptor(programs, "clock_on_tick"));
}

/* From user space, since an event that restarts itself in its handler has frozen kernels. */
static void tune_cpu(const struct programs *programs, struct kernel_maps *maps,
                     struct cpu_event *cpu)
{
    if (!cpu->is_chosen || !cpu->trigger_events.count)
        return;
    /* This trigger is listed first, so it has the CPU's first event and first slot. */
    struct trigger_event *clock = &cpu->trigger_events.items[0];
    int64_t now = clock_read(CLOCK_MONOTONIC);
    double chance = (double)(uint32_t)hash_bytes(&now, sizeof(now)) / 0x1p32;
    if (!pace_update(&clock->pace, clock_period(programs_options(programs)), now, chance))
        return;
    __u64 *told = &maps->counters[(size_t)cpu->number * maps->sizes.slots_per_cpu].tick_period;
    PUBLISH(*told, 0);
    if (ioctl(clock->descriptor, PERF_EVENT_IOC_PERIOD, &clock->pace.period) == 0)
        PUBLISH(*told, clock->pace.period);
}

const struct trigger clock_trigger = {"clock", TRIGGER_clock, .open_on_cpu = open_on_cpu,
                                      .tune_cpu = tune_cpu};

static void weigh(const struct source_run *run, const struct raw_sample *sample,
                  struct recorded_sample recorded)
{
    recorded.labels = recording_writer_add_labels(run->writer, sample, NULL, 0);
    recording_add_sample(run->writer->recording, recorded,
                         (const int64_t[]){1, clock_period(run->options)});
}

const struct source cpu_source = {
    .name = "cpu",
    .sample_types = (const struct sample_type[]){{"samples", "count"}, {"cpu", "nanoseconds"}, {0}},
    .triggers = {&clock_trigger},
    .can_count_idle_time = true,
    .keeps_to_rate = true,
    .advice_if_empty = "No tick found a target running: a higher -F catches brief work, and "
                       "'--mode wall' shows waiting.",
    .check_topic = "sampler",
    .weigh = weigh,
};
