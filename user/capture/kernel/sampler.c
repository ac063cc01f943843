#include "capture/kernel/sampler.h"

#include <bpf/bpf.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "host/host.h"
#include "process/cgroups.h"
#include "sampler.skel.h"

#define INITIAL_PID_NAMESPACE 0xeffffffcU

/* A verifier's log runs to thousands of lines, so it is only for those who ask. */
__attribute__((format(printf, 2, 0))) static int
print_libbpf_message(enum libbpf_print_level level, const char *format, va_list arguments)
{
    return level != LIBBPF_DEBUG && log_shows(LOG_LEVEL_DEBUG) ? vfprintf(stderr, format, arguments)
                                                               : 0;
}

static int set_filters(struct settings *settings, const struct capture_targets *targets,
                       struct error *error)
{
    struct stat namespace;
    if (stat("/proc/self/ns/pid", &namespace) == 0 && namespace.st_ino != INITIAL_PID_NAMESPACE)
        settings->pid_namespace = namespace.st_ino;
    settings->id_filter = targets->pids.count   ? FILTER_PIDS
                          : targets->tids.count ? FILTER_TIDS
                                                : FILTER_NO_IDS;
    settings->follows_children = targets->follows_children;

    if (targets->names.count > MAX_FILTERS || targets->cgroups.count > MAX_FILTERS)
        return error_set(error, -E2BIG, "too many names or cgroups: give at most %d of each",
                         MAX_FILTERS);
    /* The kernel keeps the first 15 bytes of a name. */
    vector_for_each(name, &targets->names)
        memcpy(settings->names[settings->name_count++], *name, strnlen(*name, TASK_NAME_SIZE - 1));
    CLEANUP(cgroups_deinit) struct cgroups cgroups = {0};
    vector_for_each(path, &targets->cgroups) {
        uint64_t id;
        int result = cgroups_find_id(&cgroups, *path, &id, error);
        if (result < 0)
            return result;
        settings->cgroups[settings->cgroup_count++] = id;
    }
    return 0;
}

static void set_sizes(struct sampler *sampler)
{
    struct sampler_bpf *skeleton = sampler->skeleton;
    const struct sizes *sizes = &sampler->sizes;
    struct settings *settings = &skeleton->rodata->settings;
    settings->cache_mask = sizes->cache_entries - 1;
    settings->sent_mask = sizes->sent_entries - 1;
    settings->ring_size = sizes->ring;
    settings->sweep_slot = sizes->slots - 1;
    const struct {
        struct bpf_map *map;
        uint32_t entries;
    } maps[] = {
        {skeleton->maps.walks, sizes->slots},
        {skeleton->maps.threads, sizes->threads},
        {skeleton->maps.interrupters, sizes->cpus},
        {skeleton->maps.counters, sizes->slots},
        {skeleton->maps.target_ids, settings->id_filter == FILTER_NO_IDS ? 1 : MAX_PID / 64},
        {skeleton->maps.spaces, sizes->spaces},
        {skeleton->maps.space_by_pid, sizes->spaces},
        {skeleton->maps.row_pool, sizes->pool_words},
        {skeleton->maps.chunks, sizes->chunks},
        {skeleton->maps.rules, sizes->rules},
        {skeleton->maps.rule_cache, sizes->cache_entries},
        {skeleton->maps.sent_stacks, sizes->sent_entries},
        {skeleton->maps.records, sizes->ring},
    };
    for (size_t i = 0; i < ARRAY_COUNT(maps); i++) {
        enum {
            HASH_OVERHEAD = 72
        };
        enum bpf_map_type type = bpf_map__type(maps[i].map);
        uint64_t entry_size =
            bpf_map__value_size(maps[i].map) + (type == BPF_MAP_TYPE_HASH ? HASH_OVERHEAD : 0);
        bpf_map__set_max_entries(maps[i].map, maps[i].entries);
        sampler->map_bytes += maps[i].entries * (type == BPF_MAP_TYPE_RINGBUF ? 1 : entry_size);
    }
}

static void *view(struct sampler *sampler, const struct bpf_map *map, int *result)
{
    size_t size = (size_t)bpf_map__value_size(map) * bpf_map__max_entries(map);
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map), 0);
    if (memory == MAP_FAILED) {
        *result = -errno;
        return NULL;
    }
    vector_push(&sampler->views, {memory, size});
    return memory;
}

static int view_maps(struct sampler *sampler)
{
    struct sampler_bpf *skeleton = sampler->skeleton;
    int result = 0;
    sampler->counters = view(sampler, skeleton->maps.counters, &result);
    sampler->target_ids = view(sampler, skeleton->maps.target_ids, &result);
    sampler->spaces = view(sampler, skeleton->maps.spaces, &result);
    sampler->row_pool = view(sampler, skeleton->maps.row_pool, &result);
    sampler->rules = view(sampler, skeleton->maps.rules, &result);
    sampler->rule_cache = view(sampler, skeleton->maps.rule_cache, &result);
    sampler->stack_epoch = &skeleton->bss->stack_epoch;
    sampler->clock_program = bpf_program__fd(skeleton->progs.on_clock);
    sampler->ring = bpf_map__fd(skeleton->maps.records);
    return result;
}

static void choose_programs(struct sampler_bpf *skeleton, const struct capture_options *options)
{
    struct settings *settings = &skeleton->rodata->settings;
    settings->mode = options->mode;
    /* Four for each tick of the clock, in windows of a fiftieth of a second. */
    settings->waits_per_window = MIN(MAX(options->rate / 12, 4), 400);
    bpf_program__set_autoload(skeleton->progs.on_clock, options->mode != MODE_OFF_CPU);
    bpf_program__set_autoload(skeleton->progs.on_fork, settings->id_filter != FILTER_NO_IDS);
    struct bpf_program *for_waits[] = {skeleton->progs.on_switch, skeleton->progs.on_interrupt,
                                       skeleton->progs.on_wakeup, skeleton->progs.on_first_wakeup,
                                       skeleton->progs.on_sweep};
    for (size_t i = 0; i < ARRAY_COUNT(for_waits); i++)
        bpf_program__set_autoload(for_waits[i], options->mode != MODE_CPU);
}

static int attach(struct sampler_bpf *skeleton)
{
    /* A kernel without CPU hotplug has no such tracepoint, and no need of it. */
    skeleton->links.on_hotplug = bpf_program__attach(skeleton->progs.on_hotplug);
    if (!bpf_program__autoload(skeleton->progs.on_fork))
        return 0;
    skeleton->links.on_fork = bpf_program__attach(skeleton->progs.on_fork);
    return skeleton->links.on_fork ? 0 : -errno;
}

int sampler_init(struct sampler *sampler, const struct capture_options *options,
                 struct error *error)
{
    *sampler = (struct sampler){0};
    int result = sizes_choose(options, &sampler->sizes);
    if (result < 0)
        return error_set(error, result,
                         "cannot list the CPUs in /sys/devices/system/cpu: %s; mount sysfs on /sys",
                         strerror(-result));
    libbpf_set_print(print_libbpf_message);
    LIBBPF_OPTS(bpf_object_open_opts, open_options, .btf_custom_path = options->btf_path);
    struct sampler_bpf *skeleton = sampler->skeleton = sampler_bpf__open_opts(&open_options);
    if (!skeleton)
        return host_explain_failure("open the BPF programs", -errno, error);

    struct settings *settings = &skeleton->rodata->settings;
    if ((result = set_filters(settings, &options->targets, error)) < 0)
        return result;
    settings->clock_offset = sampler->clock_offset = procfs_monotonic_offset();
    settings->wants_idle = options->targets.includes_idle;
    settings->wants_user_stack = !options->kernel_only;
    settings->wants_kernel_stack = !options->user_only;
    set_sizes(sampler);
    choose_programs(skeleton, options);

    if ((result = sampler_bpf__load(skeleton)) < 0)
        return host_explain_failure("load the BPF programs", result, error);
    if ((result = view_maps(sampler)) < 0)
        return host_explain_failure("map the BPF tables", result, error);
    for (uint32_t cpu = 0; options->targets.has_cpus && cpu < sampler->sizes.cpus; cpu++)
        sampler->counters[cpu * SLOT_KINDS + SLOT_WAIT].is_left_out =
            !cpu_list_has(&options->targets.cpus, cpu);
    if ((result = attach(skeleton)) < 0)
        return host_explain_failure("attach to the scheduler's tracepoints", result, error);
    return 0;
}

void sampler_deinit(struct sampler *sampler)
{
    vector_for_each(memory, &sampler->views)
        munmap(memory->iov_base, memory->iov_len);
    vector_deinit(&sampler->views);
    sampler_bpf__destroy(sampler->skeleton);
    *sampler = (struct sampler){0};
}

bool sampler_list_id(struct sampler *sampler, pid_t id)
{
    uint64_t bit = 1ULL << id % 64;
    return id < MAX_PID &&
           !(__atomic_fetch_or(&sampler->target_ids[id / 64], bit, __ATOMIC_SEQ_CST) & bit);
}

bool sampler_lists_id(const struct sampler *sampler, pid_t id)
{
    return id < MAX_PID && sampler->target_ids[id / 64] >> id % 64 & 1;
}

int sampler_set_space(struct sampler *sampler, uint32_t pid, uint32_t space)
{
    return bpf_map_update_elem(bpf_map__fd(sampler->skeleton->maps.space_by_pid), &pid, &space,
                               BPF_ANY);
}

void sampler_clear_space(struct sampler *sampler, uint32_t pid)
{
    bpf_map_delete_elem(bpf_map__fd(sampler->skeleton->maps.space_by_pid), &pid);
}

int sampler_set_chunk(struct sampler *sampler, uint64_t key, struct chunk chunk)
{
    return bpf_map_update_elem(bpf_map__fd(sampler->skeleton->maps.chunks), &key, &chunk, BPF_ANY);
}

void sampler_clear_chunk(struct sampler *sampler, uint64_t key)
{
    bpf_map_delete_elem(bpf_map__fd(sampler->skeleton->maps.chunks), &key);
}

int sampler_set_interrupter(const struct sampler *sampler, uint32_t cpu, int event)
{
    return bpf_map_update_elem(bpf_map__fd(sampler->skeleton->maps.interrupters), &cpu, &event,
                               BPF_ANY);
}

int sampler_attach_scheduler(struct sampler *sampler)
{
    struct sampler_bpf *skeleton = sampler->skeleton;
    /* In this order, no thread is tracked before its waits can be finished. */
    bool is_attached =
        (skeleton->links.on_interrupt = bpf_program__attach(skeleton->progs.on_interrupt)) &&
        (skeleton->links.on_wakeup = bpf_program__attach(skeleton->progs.on_wakeup)) &&
        (skeleton->links.on_switch = bpf_program__attach(skeleton->progs.on_switch)) &&
        (skeleton->links.on_first_wakeup = bpf_program__attach(skeleton->progs.on_first_wakeup)) &&
        (skeleton->links.on_sweep = bpf_program__attach(skeleton->progs.on_sweep));
    return is_attached ? 0 : -errno;
}

int sampler_open_sweep(struct sampler *sampler)
{
    return bpf_iter_create(bpf_link__fd(sampler->skeleton->links.on_sweep));
}

int sampler_find_thread(struct sampler *sampler, uint64_t key, struct tracked_thread *thread)
{
    return bpf_map_lookup_elem(bpf_map__fd(sampler->skeleton->maps.threads), &key, thread);
}

struct counters sampler_totals(const struct sampler *sampler)
{
    struct counters totals = {0};
    for (uint32_t slot = 0; slot < sampler->sizes.slots; slot++) {
        totals.taken += sampler->counters[slot].taken;
        totals.untracked += sampler->counters[slot].untracked;
        totals.lost += sampler->counters[slot].lost;
        totals.run_time += sampler->counters[slot].run_time;
    }
    return totals;
}
