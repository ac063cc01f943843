#include "capture/kernel/programs.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/text.h"
#include "capture/kernel/handles.h"
#include "capture/kernel/kernel_types.h"
#include "capture/probes/probes.h"
#include "host/bpf_code.h"
#include "host/facts.h"
#include "host/host.h"
#include "native_programs.skel.h"
#include "process/cgroups.h"
#include "programs.skel.h"
#include "runtimes/runtime.h"
#include "sources/source.h"

#define INITIAL_PID_NAMESPACE 0xeffffffcU

enum {
    MOST_PROBE_SITES = 8192
};

struct named_link {
    const char *name;
    struct bpf_link *link;
};

struct programs {
    struct programs_bpf *skeleton; /* until all is attached */
    struct handles handles;
    const struct capture_options *options;
    const struct source *source;
    struct settings settings;
    VECTOR(struct named_link) links;
};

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
    if (stat("/proc/self/ns/pid", &namespace) == 0 && namespace.st_ino != INITIAL_PID_NAMESPACE) {
        settings->pid_namespace = namespace.st_ino;
        settings->namespace_device = namespace.st_dev;
    }
    settings->id_filter = targets->pids.count   ? FILTER_PIDS
                          : targets->tids.count ? FILTER_TIDS
                                                : FILTER_NO_IDS;
    settings->follows_children = targets->follows_children;

    if (targets->names.count > MAX_FILTERS || targets->cgroups.count > MAX_FILTERS ||
        targets->users.count > MAX_FILTERS)
        return error_set(error, -E2BIG, "too many names, users or cgroups: give at most %d of each",
                         MAX_FILTERS);
    vector_for_each(user, &targets->users)
        settings->users[settings->user_count++] = *user;
    settings->has_refusals = targets->match != NULL;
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

static int choose_settings(struct settings *settings, const struct capture_options *options,
                           const struct sizes *sizes, struct error *error)
{
    settings->clock_offset = procfs_monotonic_offset();
    settings->wants_idle = options->targets.includes_idle;
    settings->wants_user_stack = !options->kernel_only;
    settings->wants_kernel_stack = !options->user_only;
    settings->cache_mask = sizes->cache_entries - 1;
    settings->sent_mask = sizes->sent_entries - 1;
    settings->ring_size = sizes->ring;
    settings->code_address_mask = CODE_ADDRESS_MASK;
    settings->page_size = sysconf(_SC_PAGESIZE);
    settings->slots_per_cpu = sizes->slots_per_cpu;
    settings->iterator_slot = sizes->slots - 1;
    uint32_t slot = 0;
    trigger_for_each(trigger, options->source) {
        settings->slot_of_trigger[(*trigger)->id] = slot;
        slot += sizes_slots_of(*trigger);
    }
    /* The verifier checks such reads against the kernel's own types. */
    settings->has_typed_task =
        access(KERNEL_BTF_PATH, F_OK) == 0 &&
        libbpf_probe_bpf_helper(BPF_PROG_TYPE_PERF_EVENT, BPF_FUNC_get_current_task_btf, NULL) > 0;
    settings->has_probe_links = probes_are_wanted(options) && uprobes_have_links();
    return set_filters(settings, &options->targets, error);
}

static struct bpf_map *find_map(const struct programs *programs, const char *name)
{
    return bpf_object__find_map_by_name(programs->skeleton->obj, name);
}

static struct bpf_program *find_program(const struct programs *programs, const char *name)
{
    return bpf_object__find_program_by_name(programs->skeleton->obj, name);
}

void programs_set_entries(struct programs *programs, const char *map, uint32_t entries)
{
    bpf_map__set_max_entries(find_map(programs, map), entries);
}

void programs_leave_out(struct programs *programs, const char *program)
{
    bpf_program__set_autoload(find_program(programs, program), false);
}

static void set_sizes(struct programs *programs, const struct sizes *sizes)
{
    bool has_ids = programs->settings.id_filter != FILTER_NO_IDS;
    programs_set_entries(programs, "walks", sizes->slots);
    programs_set_entries(programs, "interpreter_chains", sizes->slots);
    programs_set_entries(programs, "counters", sizes->slots);
    programs_set_entries(programs, "target_ids", has_ids ? MAX_PID / 64 : 1);
    programs_set_entries(programs, "spaces", sizes->spaces);
    programs_set_entries(programs, "space_mappings", sizes->space_mappings);
    programs_set_entries(programs, "space_by_pid", sizes->spaces);
    programs_set_entries(programs, "row_pool", sizes->pool_words);
    programs_set_entries(programs, "chunks", sizes->chunks);
    programs_set_entries(programs, "rules", sizes->rules);
    programs_set_entries(programs, "rule_cache", sizes->cache_entries);
    programs_set_entries(programs, "sent_stacks", sizes->sent_entries);
    programs_set_entries(programs, "records", sizes->ring);
    if (!programs->settings.has_probe_links && probes_are_wanted(programs->options))
        programs_set_entries(programs, "probe_sites", MOST_PROBE_SITES);
}

static bool belongs_to(const char *name, const char *owner)
{
    size_t length = strlen(owner);
    return strncmp(name, owner, length) == 0 && name[length] == '_';
}

/* Whether a program or a map is the core's, or of a trigger or a runtime that is wanted. */
static bool is_wanted(const struct programs *programs, const char *name)
{
#define NAME_OF(trigger) #trigger,
    static const char *const all_triggers[] = {EACH_TRIGGER(NAME_OF)};
    trigger_for_each(trigger, programs->source)
        if (belongs_to(name, (*trigger)->name))
            return true;
    for (size_t i = 0; i < ARRAY_COUNT(all_triggers); i++)
        if (belongs_to(name, all_triggers[i]))
            return false;
    runtime_for_each(id, ~programs->settings.runtimes)
        if (belongs_to(name, runtimes[id]->name))
            return false;
    return programs->settings.runtimes & ALL_INTERPRETERS || !belongs_to(name, "interpreter");
}

/* Each load has its own constants, and shares whatever can change. */
static int choose_parts(struct programs *programs, const struct programs *previous)
{
    struct programs_bpf *skeleton = programs->skeleton;
    struct bpf_program *program;
    bpf_object__for_each_program(program, skeleton->obj) {
        if (!is_wanted(programs, bpf_program__name(program)))
            bpf_program__set_autoload(program, false);
        if (programs->settings.has_probe_links &&
            bpf_program__type(program) == BPF_PROG_TYPE_KPROBE)
            bpf_program__set_expected_attach_type(program, (enum bpf_attach_type)UPROBE_LINK_TYPE);
    }
    bpf_program__set_autoload(skeleton->progs.on_fork,
                              programs->settings.id_filter != FILTER_NO_IDS);
    int result = 0;
    struct bpf_map *map;
    bpf_object__for_each_map(map, skeleton->obj) {
        const char *name = bpf_map__name(map);
        bool is_constant = bpf_map__map_flags(map) & BPF_F_RDONLY_PROG;
        bpf_map__set_autocreate(map, is_wanted(programs, name));
        if (previous && !is_constant && is_wanted(previous, name))
            result = result ?: bpf_map__reuse_fd(map, handles_find(&previous->handles, name));
    }
    return result;
}

static void *view(struct kernel_maps *maps, const struct bpf_map *map, int *result)
{
    size_t size = (size_t)bpf_map__value_size(map) * bpf_map__max_entries(map);
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map), 0);
    if (memory == MAP_FAILED) {
        *result = -errno;
        return NULL;
    }
    vector_push(&maps->views, {memory, size});
    return memory;
}

static int hold(const struct bpf_map *map, int *result)
{
    int descriptor = fcntl(bpf_map__fd(map), F_DUPFD_CLOEXEC, 0);
    if (descriptor < 0)
        *result = -errno;
    return descriptor;
}

static int open_maps(const struct programs_bpf *skeleton, const struct capture_targets *targets,
                     struct kernel_maps *maps)
{
    int result = 0;
    maps->counters = view(maps, skeleton->maps.counters, &result);
    maps->target_ids = view(maps, skeleton->maps.target_ids, &result);
    maps->spaces = view(maps, skeleton->maps.spaces, &result);
    maps->space_mappings = view(maps, skeleton->maps.space_mappings, &result);
    maps->row_pool = view(maps, skeleton->maps.row_pool, &result);
    maps->rules = view(maps, skeleton->maps.rules, &result);
    maps->rule_cache = view(maps, skeleton->maps.rule_cache, &result);
    struct programs_bpf__bss *variables = view(maps, skeleton->maps.bss, &result);
    maps->space_by_pid = hold(skeleton->maps.space_by_pid, &result);
    maps->chunks = hold(skeleton->maps.chunks, &result);
    maps->records = hold(skeleton->maps.records, &result);
    if (result < 0)
        return result;
    maps->refused_pids = variables->refused_pids;
    maps->known_interpreters = &variables->known_interpreters;
    maps->stack_epoch = &variables->stack_epoch;
    maps->current_generation = &variables->current_generation;
    maps->is_polled = &variables->is_polled;
    for (uint32_t slot = 0; targets->has_cpus && slot + 1 < maps->sizes.slots; slot++)
        maps->counters[slot].is_left_out =
            !cpu_list_has(&targets->cpus, slot / maps->sizes.slots_per_cpu);
    return 0;
}

/* The compiler makes these for the literals of one object, and the other may not have them. */
static void forget_literal_maps(struct bpf_object_skeleton *parts)
{
    for (int i = parts->map_cnt; i-- > 0;)
        if (starts_with(parts->maps[i].name, ".rodata."))
            parts->maps[i] = parts->maps[--parts->map_cnt];
}

/* Both objects have the same maps and programs, so one skeleton serves. */
static int open_object(struct programs *programs, const char *types_path)
{
    LIBBPF_OPTS(bpf_object_open_opts, options, .btf_custom_path = types_path);
    programs->skeleton = must_calloc(1, sizeof(*programs->skeleton));
    int result = programs_bpf__create_skeleton(programs->skeleton);
    if (result < 0)
        return result;
    struct bpf_object_skeleton *parts = programs->skeleton->skeleton;
    forget_literal_maps(parts);
    if (!programs->settings.runtimes)
        parts->data = native_programs_bpf__elf_bytes(&parts->data_sz);
    return bpf_object__open_skeleton(parts, &options);
}

static int load(struct programs *programs, const struct capture_options *options,
                const struct programs *previous, struct kernel_maps *maps, struct error *error)
{
    libbpf_set_print(print_libbpf_message);
    AUTO_CLOSE int types = memfd_create("bpfprof-types", MFD_CLOEXEC);
    AUTO_FREE char *types_path = must_format("/proc/self/fd/%d", types);
    int result = open_object(programs, types_path);
    if (result < 0)
        return host_explain_failure("open the BPF programs", result, error);
    result = kernel_types_write(options->btf_path ?: KERNEL_BTF_PATH,
                                bpf_object__btf(programs->skeleton->obj), types);
    if (result < 0)
        return host_explain_failure("read the kernel's types", result, error);
    set_sizes(programs, &maps->sizes);
    trigger_for_each(trigger, options->source)
        if ((*trigger)->configure)
            (*trigger)->configure(programs, options, &maps->sizes, &programs->settings.triggers);
    programs->skeleton->rodata->settings = programs->settings;

    result = choose_parts(programs, previous) ?: programs_bpf__load(programs->skeleton);
    result = result ?: handles_init(&programs->handles, programs->skeleton->obj);
    if (result < 0)
        return host_explain_failure("load the BPF programs", result, error);
    if (!previous && (result = open_maps(programs->skeleton, &options->targets, maps)) < 0)
        return host_explain_failure("map the BPF tables", result, error);
    return 0;
}

int programs_load(const struct capture_options *options, uint32_t wanted_runtimes,
                  const struct programs *previous, struct kernel_maps *maps,
                  struct programs **programs, struct error *error)
{
    struct programs *created = must_calloc(1, sizeof(*created));
    created->options = options;
    created->source = options->source;
    if (previous)
        created->settings = previous->settings;
    created->settings.runtimes = wanted_runtimes;
    created->settings.generation++;
    int result = previous ? 0 : choose_settings(&created->settings, options, &maps->sizes, error);
    if ((result = result ?: load(created, options, previous, maps, error)) < 0)
        programs_destroy(created);
    else
        *programs = created;
    return result;
}

void programs_destroy(struct programs *programs)
{
    if (!programs)
        return;
    vector_for_each(attached, &programs->links)
        bpf_link__destroy(attached->link);
    vector_deinit(&programs->links);
    programs_bpf__destroy(programs->skeleton);
    handles_deinit(&programs->handles);
    free(programs);
}

int programs_attach(struct programs *programs, const char *program)
{
    struct bpf_link *link = bpf_program__attach(find_program(programs, program));
    if (!link)
        return -errno;
    vector_push(&programs->links, {program, link});
    return 0;
}

int programs_attach_to_event(struct programs *programs, const char *program, int event)
{
    if (event < 0)
        return event;
    struct bpf_link *link = bpf_program__attach_perf_event(find_program(programs, program), event);
    int result = link ? 0 : -errno;
    if (link)
        vector_push(&programs->links, {"", link});
    else
        close(event);
    return result;
}

struct uprobe_program programs_hold_for_probes(const struct programs *programs, const char *program)
{
    return (struct uprobe_program){
        fcntl(programs_descriptor(programs, program), F_DUPFD_CLOEXEC, 0),
        fcntl(handles_find(&programs->handles, "probe_sites"), F_DUPFD_CLOEXEC, 0),
        programs->settings.has_probe_links};
}

static void drop_object(struct programs *programs)
{
    const struct bpf_object_skeleton *parts = programs->skeleton->skeleton;
    /* Only whole pages: these are constants of bpfprof's own file, between others. */
    uintptr_t page_size = programs->settings.page_size;
    uintptr_t start = roundup((uintptr_t)parts->data, page_size);
    madvise((void *)start, ((uintptr_t)parts->data + parts->data_sz - start) & -page_size,
            MADV_DONTNEED);
    programs_bpf__destroy(TAKE(programs->skeleton, NULL));
    malloc_trim(0);
}

int programs_attach_all(struct programs *programs, struct error *error)
{
    /* A kernel without CPU hotplug has no such tracepoint, and no need of it. */
    programs_attach(programs, "on_hotplug");
    int result =
        programs->settings.id_filter == FILTER_NO_IDS ? 0 : programs_attach(programs, "on_fork");
    result = result ?: programs_attach(programs, "on_exec");
    trigger_for_each(trigger, programs->source)
        if (result == 0 && (*trigger)->attach)
            result = (*trigger)->attach(programs);
    drop_object(programs);
    return result < 0 ? host_explain_failure("attach to the kernel's tracepoints", result, error)
                      : 0;
}

void programs_announce(const struct programs *programs, struct task_events *events)
{
    AUTO_VECTOR bpf_functions functions = {0};
    struct bpf_program *program;
    bpf_object__for_each_program(program, programs->skeleton->obj)
        bpf_code_list(bpf_program__fd(program), &functions);
    const struct btf *types = bpf_object__btf(programs->skeleton->obj);
    vector_for_each(function, &functions) {
        char *name = must_format(
            "bpf_prog_%016" PRIx64 "_%s", function->tag,
            btf__name_by_offset(types, btf__type_by_id(types, function->type)->name_off));
        struct mapping_report code = {function->start, function->start + function->size,
                                      .path = name};
        vector_push(&events->queue, {EVENT_KERNEL_SYMBOL, .mapping = code});
    }
}

void programs_make_current(const struct programs *programs, struct kernel_maps *maps)
{
    PUBLISH(*maps->current_generation, programs ? programs->settings.generation : 0);
}

const struct capture_options *programs_options(const struct programs *programs)
{
    return programs->options;
}

uint32_t programs_runtimes(const struct programs *programs)
{
    return programs->settings.runtimes;
}

uint64_t programs_map_bytes(const struct programs *programs)
{
    return programs->handles.map_bytes;
}

int programs_descriptor(const struct programs *programs, const char *program)
{
    return handles_find(&programs->handles, program);
}

int programs_open_iterator(const struct programs *programs, const char *program)
{
    vector_for_each(attached, &programs->links)
        if (strcmp(attached->name, program) == 0)
            return bpf_iter_create(bpf_link__fd(attached->link));
    return -ENOENT;
}

int programs_look_up(const struct programs *programs, const char *map, const void *key, void *value)
{
    return bpf_map_lookup_elem(handles_find(&programs->handles, map), key, value);
}

int programs_update(const struct programs *programs, const char *map, const void *key,
                    const void *value)
{
    return bpf_map_update_elem(handles_find(&programs->handles, map), key, value, BPF_ANY);
}

void programs_empty_map(const struct programs *programs, const char *map)
{
    int descriptor = handles_find(&programs->handles, map);
    struct bpf_map_info info = {0};
    if (bpf_obj_get_info_by_fd(descriptor, &info, &(uint32_t){sizeof(info)}) < 0)
        return;
    AUTO_FREE void *keys = must_calloc(info.max_entries, info.key_size);
    AUTO_FREE void *values = must_calloc(info.max_entries, info.value_size);
    bpf_map_lookup_and_delete_batch(descriptor, NULL, &(uint32_t){0}, keys, values,
                                    &info.max_entries, NULL);
}
