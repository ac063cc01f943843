#include "capture/kernel/cpu_events.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "host/host.h"

enum {
    SMALLEST_RING = 32 * 1024
};

static int open_event(struct perf_event_attr attributes, unsigned cpu)
{
    attributes.type = PERF_TYPE_SOFTWARE;
    attributes.size = sizeof(attributes);
    attributes.sample_type |= PERF_SAMPLE_TIME;
    attributes.sample_id_all = 1;
    attributes.use_clockid = 1;
    attributes.clockid = CLOCK_MONOTONIC;
    int descriptor = syscall(SYS_perf_event_open, &attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
    return descriptor < 0 ? -errno : descriptor;
}

static int open_tracker(struct cpu_event *event, unsigned cpu, size_t ring_size, int poller)
{
    event->tracker = open_event((struct perf_event_attr){.config = PERF_COUNT_SW_DUMMY,
                                                         .mmap = 1,
                                                         .mmap2 = 1,
                                                         .comm = 1,
                                                         .comm_exec = 1,
                                                         .task = 1,
                                                         .ksymbol = 1,
                                                         .watermark = 1,
                                                         .wakeup_watermark = SMALLEST_RING / 2},
                                cpu);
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
    event->last_time = clock_read(CLOCK_MONOTONIC);
    return epoll_ctl(poller, EPOLL_CTL_ADD, event->tracker,
                     &(struct epoll_event){.events = EPOLLIN | EPOLLET}) < 0
               ? -errno
               : 0;
}

static int open_clock(struct cpu_event *event, unsigned cpu, const struct sampler *sampler,
                      const struct capture_options *options)
{
    event->clock =
        open_event((struct perf_event_attr){.config = PERF_COUNT_SW_CPU_CLOCK,
                                            .sample_period = SECOND / options->rate,
                                            .disabled = 1,
                                            .exclude_idle = options->targets.pids.count ||
                                                            options->targets.tids.count},
                   cpu);
    if (event->clock < 0)
        return event->clock;
    /* The program lets no sample through to perf. All that the clock writes is word of throttling.
     */
    if (ioctl(event->clock, PERF_EVENT_IOC_SET_BPF, sampler->clock_program) < 0 ||
        ioctl(event->clock, PERF_EVENT_IOC_SET_OUTPUT, event->tracker) < 0)
        return -errno;
    return 0;
}

static int open_interrupter(struct cpu_event *event, unsigned cpu, const struct sampler *sampler)
{
    event->interrupter = open_event((struct perf_event_attr){.config = PERF_COUNT_SW_BPF_OUTPUT,
                                                             .sample_type = PERF_SAMPLE_RAW,
                                                             .sample_period = 1,
                                                             .wakeup_events = 1},
                                    cpu);
    if (event->interrupter < 0)
        return event->interrupter;
    /* A ring that is mapped read-only overwrites itself, and so never fills. */
    void *memory =
        mmap(NULL, 2 * sysconf(_SC_PAGESIZE), PROT_READ, MAP_SHARED, event->interrupter, 0);
    if (memory == MAP_FAILED)
        return -errno;
    event->interrupter_pages = memory;
    return sampler_set_interrupter(sampler, cpu, event->interrupter);
}

static void close_event(struct cpu_event *event)
{
    if (event->interrupter_pages)
        munmap(event->interrupter_pages, 2 * sysconf(_SC_PAGESIZE));
    close_descriptor(&event->interrupter);
    close_descriptor(&event->clock);
    if (event->page)
        munmap(event->page, event->mapped_size);
    close_descriptor(&event->tracker);
}

int cpu_events_open(struct cpu_events *events, const struct sampler *sampler,
                    const struct capture_options *options, int poller, struct error *error)
{
    struct cpu_list online;
    cpu_list_read("online", &online);
    bool has_target = false;
    for (unsigned cpu = 0; cpu < sampler->sizes.cpus; cpu++) {
        if (!cpu_list_has(&online, cpu))
            continue;
        struct cpu_event event = {.clock = -1, .tracker = -1, .interrupter = -1};
        int result = open_tracker(&event, cpu, sampler->sizes.event_ring, poller);
        bool is_chosen = !options->targets.has_cpus || cpu_list_has(&options->targets.cpus, cpu);
        if (result == 0 && options->mode != MODE_CPU)
            result = open_interrupter(&event, cpu, sampler);
        if (result == 0 && is_chosen && options->mode != MODE_OFF_CPU)
            result = open_clock(&event, cpu, sampler, options);
        if (result == 0) {
            vector_push(&events->cpus, event);
            has_target |= is_chosen;
            continue;
        }
        close_event(&event);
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
    vector_for_each(event, &events->cpus)
        close_event(event);
    vector_deinit(&events->cpus);
}

void cpu_events_run_clocks(const struct cpu_events *events, bool should_run)
{
    vector_for_each(event, &events->cpus)
        if (event->clock >= 0)
            ioctl(event->clock, should_run ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}
