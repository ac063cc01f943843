#include "capture/kernel/cpu_events.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "capture/probes/probes.h"
#include "host/host.h"
#include "sources/source.h"

enum {
    SMALLEST_RING = 32 * 1024
};

static int open_event(struct perf_event_attr attributes, unsigned cpu)
{
    attributes.size = sizeof(attributes);
    attributes.sample_type |= PERF_SAMPLE_TIME;
    attributes.sample_id_all = 1;
    attributes.use_clockid = 1;
    attributes.clockid = CLOCK_MONOTONIC;
    int descriptor = syscall(SYS_perf_event_open, &attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
    return descriptor < 0 ? -errno : descriptor;
}

/* An eager one wakes the poller at each record. */
static int open_tracker(struct cpu_event *event, size_t ring_size, bool is_eager, int poller)
{
    event->tracker =
        open_event((struct perf_event_attr){.type = PERF_TYPE_SOFTWARE,
                                            .config = PERF_COUNT_SW_DUMMY,
                                            .mmap = 1,
                                            .mmap2 = 1,
                                            .comm = 1,
                                            .comm_exec = 1,
                                            .task = 1,
                                            .ksymbol = 1,
                                            .watermark = 1,
                                            .wakeup_watermark = is_eager ? 1 : SMALLEST_RING / 2},
                   event->number);
    if (event->tracker < 0)
        return event->tracker;
    /* Without CAP_IPC_LOCK, only so much may be locked. */
    for (; !event->page; ring_size /= 2) {
        event->mapped_size = sysconf(_SC_PAGESIZE) + ring_size;
        void *memory =
            mmap(NULL, event->mapped_size, PROT_READ | PROT_WRITE, MAP_SHARED, event->tracker, 0);
        if (memory != MAP_FAILED)
            event->page = memory;
        else if (errno != EPERM || ring_size <= SMALLEST_RING)
            return -errno;
    }
    return epoll_ctl(poller, EPOLL_CTL_ADD, event->tracker,
                     &(struct epoll_event){.events = EPOLLIN | EPOLLET}) < 0
               ? -errno
               : 0;
}

int cpu_event_add_sampler(struct cpu_event *cpu, struct perf_event_attr attributes, int program)
{
    attributes.disabled = 1;
    int event = open_event(attributes, cpu->number);
    if (event < 0)
        return event;
    vector_push(&cpu->trigger_events, {event, .takes_samples = true});
    /* The program lets no sample through to perf, so the event writes only word of throttling. */
    bool has_failed = ioctl(event, PERF_EVENT_IOC_SET_BPF, program) < 0 ||
                      ioctl(event, PERF_EVENT_IOC_SET_OUTPUT, cpu->tracker) < 0;
    return has_failed ? -errno : 0;
}

int cpu_event_add_output(struct cpu_event *cpu)
{
    AUTO_CLOSE int event = open_event((struct perf_event_attr){.type = PERF_TYPE_SOFTWARE,
                                                               .config = PERF_COUNT_SW_BPF_OUTPUT,
                                                               .sample_type = PERF_SAMPLE_RAW,
                                                               .sample_period = 1,
                                                               .wakeup_events = 1},
                                      cpu->number);
    if (event < 0)
        return event;
    /* A ring that is mapped read-only overwrites itself, and so never fills. */
    void *pages = mmap(NULL, 2 * sysconf(_SC_PAGESIZE), PROT_READ, MAP_SHARED, event, 0);
    if (pages == MAP_FAILED)
        return -errno;
    vector_push(&cpu->trigger_events, {event, .pages = pages});
    return TAKE(event, -1);
}

static int open_trigger_events(struct cpu_event *cpu, const struct programs *programs,
                               const struct capture_options *options)
{
    int result = 0;
    trigger_for_each(trigger, options->source)
        if (result == 0 && (*trigger)->open_on_cpu)
            result = (*trigger)->open_on_cpu(programs, options, cpu);
    return result;
}

static void close_oldest_trigger_events(struct cpu_event *cpu, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct trigger_event *event = &cpu->trigger_events.items[i];
        if (event->pages)
            munmap(event->pages, 2 * sysconf(_SC_PAGESIZE));
        close_descriptor(&event->descriptor);
    }
    vector_remove(&cpu->trigger_events, 0, count);
}

static void close_cpu(struct cpu_event *cpu)
{
    close_oldest_trigger_events(cpu, cpu->trigger_events.count);
    vector_deinit(&cpu->trigger_events);
    if (cpu->page)
        munmap(cpu->page, cpu->mapped_size);
    close_descriptor(&cpu->tracker);
}

int cpu_events_open(struct cpu_events *events, const struct programs *programs,
                    const struct capture_options *options, const struct sizes *sizes, int poller,
                    struct error *error)
{
    struct cpu_list online;
    cpu_list_read("online", &online);
    bool has_target = false;
    bool has_probes = probes_are_wanted(options);
    for (unsigned number = 0; number < sizes->cpus; number++) {
        if (!cpu_list_has(&online, number))
            continue;
        bool is_chosen = !options->targets.has_cpus || cpu_list_has(&options->targets.cpus, number);
        struct cpu_event cpu = {number, is_chosen, .tracker = -1};
        int result = open_tracker(&cpu, sizes->event_ring, has_probes, poller)
                         ?: open_trigger_events(&cpu, programs, options);
        if (result == 0) {
            vector_push(&events->cpus, cpu);
            has_target |= is_chosen;
            continue;
        }
        close_cpu(&cpu);
        if (result != -ENODEV) /* it has just gone offline */
            return host_explain_failure("open a CPU's perf events", result, error);
    }
    return has_target ? 0
                      : error_set(error, -ENODEV,
                                  "none of the chosen CPUs is online; "
                                  "/sys/devices/system/cpu/online lists those that are");
}

void cpu_events_close(struct cpu_events *events)
{
    vector_for_each(cpu, &events->cpus)
        close_cpu(cpu);
    vector_deinit(&events->cpus);
}

static void run_samplers(const struct cpu_event *cpu, bool should_run)
{
    vector_for_each(event, &cpu->trigger_events)
        if (event->takes_samples)
            ioctl(event->descriptor, should_run ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE,
                  0);
}

void cpu_events_run_samplers(const struct cpu_events *events, bool should_run)
{
    vector_for_each(cpu, &events->cpus)
        run_samplers(cpu, should_run);
}

void cpu_events_tune(struct cpu_events *events, const struct programs *programs,
                     struct kernel_maps *maps)
{
    trigger_for_each(trigger, programs_options(programs)->source)
        for (size_t i = 0; (*trigger)->tune_cpu && i < events->cpus.count; i++)
            (*trigger)->tune_cpu(programs, maps, &events->cpus.items[i]);
}

int cpu_events_go_over(struct cpu_events *events, const struct programs *programs,
                       struct kernel_maps *maps)
{
    int first_failure = 0;
    AUTO_VECTOR u32_vector old_counts = {0};
    vector_for_each(cpu, &events->cpus) {
        vector_push(&old_counts, cpu->trigger_events.count);
        int result = open_trigger_events(cpu, programs, programs_options(programs));
        run_samplers(cpu, true);
        first_failure = first_failure ?: result == -ENODEV ? 0 : result;
    }
    programs_make_current(programs, maps);
    for (size_t i = 0; i < old_counts.count; i++)
        close_oldest_trigger_events(&events->cpus.items[i], old_counts.items[i]);
    return first_failure;
}
