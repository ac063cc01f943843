#include "sources/waits/trigger.h"

#include <errno.h>
#include <sys/param.h>

#include "base/file.h"
#include "bpf/sources/waits/records.h"
#include "sources/waits/wait_kind.h"

enum {
    /* Few, so that each stack is read soon after its registers were. */
    BATCH_SIZE = 8,
};

static uint64_t count_threads(void)
{
    char line[128];
    file_read_line("/proc/loadavg", line, sizeof(line));
    const char *slash = strchr(line, '/');
    return slash ? strtoull(slash + 1, NULL, 10) : 0;
}

static void configure(struct programs *programs, const struct capture_options *options,
                      const struct sizes *sizes, struct trigger_settings *settings)
{
    /* Four for each tick of the clock, in windows of a fiftieth of a second. */
    settings->waits.per_window = MIN(MAX(options->rate / 12, 4), 400);
    wait_subjects_list(settings->waits.subjects);
    programs_set_entries(programs, "waits_threads",
                         power_of_two(2 * count_threads(), 1 << 14, 1 << 20));
    programs_set_entries(programs, "waits_interrupters", sizes->cpus);
}

static int attach(struct programs *programs)
{
    /* In this order, no thread is tracked before its waits can be finished. */
    static const char *const names[] = {"waits_on_interrupt", "waits_on_switch",
                                        "waits_on_first_wakeup", "waits_on_sweep"};
    int result = 0;
    for (size_t i = 0; i < ARRAY_COUNT(names); i++)
        result = result ?: programs_attach(programs, names[i]);
    return result;
}

/* The event with which BPF has a CPU interrupt itself. */
static int open_on_cpu(const struct programs *programs, const struct capture_options *options,
                       struct cpu_event *cpu)
{
    (void)options;
    int event = cpu_event_add_output(cpu);
    return event < 0 ? event
                     : programs_update(programs, "waits_interrupters", &cpu->number, &event);
}

static bool is_still_asleep(const struct sleeping_thread *sleeper)
{
    const struct sample_intake *intake = sleeper->context;
    struct tracked_thread thread;
    return programs_look_up(intake->programs, "waits_threads", &sleeper->key, &thread) == 0 &&
           thread.turns == sleeper->turns;
}

static void add_sleepers(struct sample_intake *intake, struct sweep_record *records, size_t count)
{
    struct raw_sample samples[BATCH_SIZE] = {0};
    for (size_t i = 0; i < count; i++) {
        struct sweep_record *record = &records[i];
        if (record->sample.outcome == WALK_32_BIT) {
            record->frames[record->sample.kernel_frame_count] = record->miss.position.address;
            record->sample.user_frame_count = 1;
        }
        raw_sample_begin(&samples[i], &record->sample, (const uint64_t *)record->frames);
        samples[i].miss = &record->miss;
        samples[i].details =
            (struct span){(const uint8_t *)&record->object, sizeof(record->object)};
        samples[i].sleeper =
            (struct sleeping_thread){is_still_asleep, intake, record->thread, record->turns};
    }
    intake->add(intake, samples, count);
    for (size_t i = 0; i < count; i++)
        raw_sample_deinit(&samples[i]);
}

static int sweep(struct sample_intake *intake)
{
    AUTO_CLOSE int iterator = programs_open_iterator(intake->programs, "waits_on_sweep");
    if (iterator < 0)
        return iterator;
    struct sweep_record records[BATCH_SIZE];
    for (size_t filled = 0;;) {
        ssize_t got = read(iterator, (char *)records + filled, sizeof(records) - filled);
        if (got < 0 && errno != EAGAIN && errno != EINTR)
            return -errno;
        if (got == 0)
            return 0;
        filled += got > 0 ? got : 0;
        size_t count = filled / sizeof(*records);
        add_sleepers(intake, records, count);
        filled %= sizeof(*records);
        memmove(records, records + count, filled);
    }
}

/* The first sweep finds the threads, and the second has the files of those that sleep opened. */
static int start(struct sample_intake *intake)
{
    return sweep(intake) ?: sweep(intake);
}

static void flush(struct sample_intake *intake)
{
    intake->failed_sweeps += sweep(intake) < 0;
}

static int set_preview(const struct sample_intake *intake, uint64_t is_preview)
{
    return programs_update(intake->programs, "waits_sweep_is_preview", &(uint32_t){0}, &is_preview);
}

/* One that fails loses no time, so it is not counted. */
static void preview(struct sample_intake *intake)
{
    if (set_preview(intake, true) == 0)
        sweep(intake);
    set_preview(intake, false);
}

const struct trigger waits_trigger = {
    .name = "waits",
    .id = TRIGGER_waits,
    .configure = configure,
    .attach = attach,
    .open_on_cpu = open_on_cpu,
    .start = start,
    .flush = flush,
    .preview = preview,
};

static void configure_wakers(struct programs *programs, const struct capture_options *options,
                             const struct sizes *sizes, struct trigger_settings *settings)
{
    (void)programs, (void)sizes;
    settings->wakers.wants_stacks = options->wants_waker_stacks;
}

static int attach_wakers(struct programs *programs)
{
    return programs_attach(programs, "wakers_on_waking");
}

const struct trigger wakers_trigger = {"wakers", TRIGGER_wakers, configure_wakers,
                                       .attach = attach_wakers};
