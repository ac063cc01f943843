#include "capture/kernel/uprobes.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "machine.h"
#include "process/procfs.h"

enum {
    TIMED_ROUNDS = 8,
    CALLS_IN_ROUND = 16,
};

/* The part of the kernel's bpf_attr that creates a link for probes. */
struct link_request {
    uint32_t program;
    uint32_t target;
    uint32_t type;
    uint32_t flags;
    const char *path;
    const uint64_t *offsets;
    const uint64_t *counter_offsets;
    const uint64_t *cookies;
    uint32_t count;
    uint32_t probe_flags;
    pid_t pid;
    uint32_t padding;
};

static int create_link(struct link_request request)
{
    request.type = UPROBE_LINK_TYPE;
    int link = syscall(SYS_bpf, BPF_LINK_CREATE, &request, sizeof(request));
    return link < 0 ? -errno : link;
}

bool uprobes_have_links(void)
{
    const struct bpf_insn nothing[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K},
                                       {.code = BPF_JMP | BPF_EXIT}};
    LIBBPF_OPTS(bpf_prog_load_opts, options,
                .expected_attach_type = (enum bpf_attach_type)UPROBE_LINK_TYPE);
    AUTO_CLOSE int program =
        bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "GPL", nothing, ARRAY_COUNT(nothing), &options);
    struct link_request request = {program, .path = "/", .offsets = &(uint64_t){0}, .count = 1};
    if (program < 0 || create_link(request) != -EBADF)
        return false;
    /* The change that made links see every thread also made them refuse this first. */
    request.pid = -1;
    return create_link(request) == -EINVAL;
}

void uprobe_program_close(struct uprobe_program *program)
{
    close_descriptor(&program->descriptor);
    close_descriptor(&program->sites_map);
}

static int place_by_link(const struct uprobe_program *program, const char *path,
                         const uprobe_vector *probes, pid_t pid, descriptor_vector *held)
{
    AUTO_VECTOR u64_vector offsets = {0};
    AUTO_VECTOR u64_vector cookies = {0};
    vector_for_each(probe, probes) {
        vector_push(&offsets, probe->file_offset);
        vector_push(&cookies, probe->site.cookie);
    }
    int link = create_link((struct link_request){program->descriptor, .path = path,
                                                 .offsets = offsets.items, .cookies = cookies.items,
                                                 .count = probes->count, .pid = pid});
    if (link >= 0)
        vector_push(held, link);
    return MIN(link, 0);
}

/* The event is not inherited: the kernel would look for the path in the target's memory. */
static int place_by_event(const struct uprobe_program *program, const char *path,
                          const struct uprobe *probe, pid_t pid, descriptor_vector *held)
{
    long type;
    if (file_read_number("/sys/bus/event_source/devices/uprobe/type", &type) < 0)
        return -EOPNOTSUPP;
    struct probe_site_key key = {.file_offset = probe->file_offset};
    snprintf(key.descriptor, sizeof(key.descriptor), "%.7s", path + strlen(PROBE_PATH_PREFIX));
    int result = bpf_map_update_elem(program->sites_map, &key, &probe->site, BPF_ANY);
    if (result < 0)
        return result;
    struct perf_event_attr attributes = {.type = type,
                                         .size = sizeof(attributes),
                                         .uprobe_path = (uintptr_t)path,
                                         .probe_offset = probe->file_offset};
    int event = syscall(SYS_perf_event_open, &attributes, pid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (event < 0)
        return -errno;
    vector_push(held, event);
    return ioctl(event, PERF_EVENT_IOC_SET_BPF, program->descriptor) < 0 ? -errno : 0;
}

int uprobes_place(const struct uprobe_program *program, int file, const uprobe_vector *probes,
                  pid_t pid, descriptor_vector *held)
{
    AUTO_FREE char *path = must_format(PROBE_PATH_PREFIX "%d", file);
    if (pid <= 0) /* which the kernel would take for every process */
        return -ESRCH;
    if (program->has_links)
        return probes->count ? place_by_link(program, path, probes, pid, held) : 0;
    int result = 0;
    vector_for_each(probe, probes)
        result = result ?: place_by_event(program, path, probe, pid, held);
    return result;
}

void uprobes_remove(descriptor_vector *held)
{
    while (held->count)
        close(held->items[--held->count]);
    vector_deinit(held);
}

static void *remove_and_free(void *held)
{
    uprobes_remove(held);
    free(held);
    return NULL;
}

void uprobes_remove_soon(descriptor_vector *held)
{
    descriptor_vector *moved = must_calloc(1, sizeof(*moved));
    *moved = TAKE(*held, (descriptor_vector){0});
    pthread_t thread;
    if (moved->count && pthread_create(&thread, NULL, remove_and_free, moved) == 0)
        pthread_detach(thread);
    else
        remove_and_free(moved);
}

/* Two functions that do nothing. The kernel emulates the first instruction of only the first. */
void uprobes_emulated_function(void);
void uprobes_stepped_function(void);
#ifdef MACHINE_X86_64
#define TIMED_CODE(step) "jmp 1f\n" step "\nnot %rax\n1: ret\n"
#else
#define TIMED_CODE(step) "b 1f\n" step "\nmvn x0, x0\n1: ret\n"
#endif
/* Global, since link-time optimisation may put the callers in another object. */
__asm__(".globl uprobes_emulated_function, uprobes_stepped_function\n"
        ".pushsection .text\n.balign 4\nuprobes_emulated_function:\n" TIMED_CODE(
            "uprobes_stepped_function:") ".popsection");

static uint64_t own_file_offset(void (*function)(void))
{
    AUTO_VECTOR byte_vector contents = {0};
    char *text = procfs_read(getpid(), "maps", &contents) < 0 ? NULL : (char *)contents.items;
    for (struct mapping_report mapping; procfs_next_mapping(&text, &mapping);)
        if ((uintptr_t)function >= mapping.start && (uintptr_t)function < mapping.end)
            return (uintptr_t)function - mapping.start + mapping.offset;
    return 0;
}

/* The quickest round, since the others were interrupted. */
static double time_calls(void (*function)(void))
{
    int64_t least = FOREVER;
    for (int round = 0; round < TIMED_ROUNDS; round++) {
        int64_t start = clock_read(CLOCK_MONOTONIC);
        for (int call = 0; call < CALLS_IN_ROUND; call++)
            function();
        int64_t time = clock_read(CLOCK_MONOTONIC) - start;
        least = MIN(least, time);
    }
    return (double)least / CALLS_IN_ROUND;
}

struct uprobe_costs uprobes_measure_costs(const struct uprobe_program *program)
{
    struct uprobe own[] = {{.file_offset = own_file_offset(uprobes_emulated_function)},
                           {.file_offset = own_file_offset(uprobes_stepped_function)}};
    AUTO_CLOSE int file = open("/proc/self/exe", O_PATH | O_CLOEXEC);
    descriptor_vector held = {0};
    struct uprobe_costs costs = {0};
    if (own[0].file_offset && own[1].file_offset &&
        uprobes_place(program, file, &(uprobe_vector){own, ARRAY_COUNT(own), 0}, getpid(), &held) ==
            0)
        costs = (struct uprobe_costs){time_calls(uprobes_emulated_function),
                                      time_calls(uprobes_stepped_function)};
    uprobes_remove_soon(&held);
    return costs;
}
