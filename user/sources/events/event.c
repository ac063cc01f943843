#include "sources/events/event.h"

#include <errno.h>
#include <sys/syscall.h>

#include "base/text.h"
#include "sources/events/tracefs.h"

#define FUNCTION_PREFIX "uprobe:"
#define SEE_LIST "'bpfprof check --events' lists what this host has"
#define NO_COUNTERS                                                                                \
    "this machine has no hardware counters, as in most virtual machines and where the hypervisor " \
    "hides them"

#define SOFTWARE(name) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name
#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name
#define CACHE(cache, operation, result)                                                          \
    PERF_TYPE_HW_CACHE, (PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_##operation << 8 | \
                         PERF_COUNT_HW_CACHE_RESULT_##result << 16)

static const struct named_event {
    const char *name;
    uint32_t type;
    uint64_t config;
    const char *alias;
} named_events[] = {
    {"page-faults", SOFTWARE(PAGE_FAULTS), "faults"},
    {"minor-faults", SOFTWARE(PAGE_FAULTS_MIN), ""},
    {"major-faults", SOFTWARE(PAGE_FAULTS_MAJ), ""},
    {"context-switches", SOFTWARE(CONTEXT_SWITCHES), "cs"},
    {"cpu-migrations", SOFTWARE(CPU_MIGRATIONS), "migrations"},
    {"alignment-faults", SOFTWARE(ALIGNMENT_FAULTS), ""},
    {"emulation-faults", SOFTWARE(EMULATION_FAULTS), ""},
    {"cpu-clock", SOFTWARE(CPU_CLOCK), "task-clock"},
    {"cycles", HARDWARE(CPU_CYCLES), "cpu-cycles"},
    {"instructions", HARDWARE(INSTRUCTIONS), ""},
    {"cache-references", HARDWARE(CACHE_REFERENCES), ""},
    {"cache-misses", HARDWARE(CACHE_MISSES), ""},
    {"branches", HARDWARE(BRANCH_INSTRUCTIONS), "branch-instructions"},
    {"branch-misses", HARDWARE(BRANCH_MISSES), ""},
    {"bus-cycles", HARDWARE(BUS_CYCLES), ""},
    {"ref-cycles", HARDWARE(REF_CPU_CYCLES), ""},
    {"stalled-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND), "idle-cycles-frontend"},
    {"stalled-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND), "idle-cycles-backend"},
    {"L1-dcache-loads", CACHE(L1D, READ, ACCESS), ""},
    {"L1-dcache-load-misses", CACHE(L1D, READ, MISS), ""},
    {"L1-dcache-stores", CACHE(L1D, WRITE, ACCESS), ""},
    {"L1-icache-load-misses", CACHE(L1I, READ, MISS), ""},
    {"LLC-loads", CACHE(LL, READ, ACCESS), ""},
    {"LLC-load-misses", CACHE(LL, READ, MISS), ""},
    {"LLC-stores", CACHE(LL, WRITE, ACCESS), ""},
    {"LLC-store-misses", CACHE(LL, WRITE, MISS), ""},
    {"dTLB-loads", CACHE(DTLB, READ, ACCESS), ""},
    {"dTLB-load-misses", CACHE(DTLB, READ, MISS), ""},
    {"dTLB-store-misses", CACHE(DTLB, WRITE, MISS), ""},
    {"iTLB-load-misses", CACHE(ITLB, READ, MISS), ""},
    {"node-load-misses", CACHE(NODE, READ, MISS), ""},
};

static void set_counter(struct event *event, uint32_t type, uint64_t config)
{
    bool is_clock = type == PERF_TYPE_SOFTWARE && config == PERF_COUNT_SW_CPU_CLOCK;
    event->kind = type == PERF_TYPE_SOFTWARE && !is_clock ? EVENT_SOFTWARE : EVENT_COUNTER;
    event->unit = is_clock ? "nanoseconds" : "count";
    event->attributes = (struct perf_event_attr){.type = type, .config = config};
}

/* "read" is a function, though perf would take it for a code. */
static bool is_raw_code(const char *name)
{
    size_t digits = name[0] == 'r' ? strspn(name + 1, "0123456789abcdefABCDEF") : 0;
    return digits && digits <= 16 && !name[1 + digits] && strpbrk(name, "0123456789");
}

static bool find_counter(const char *text, struct event *event)
{
    const char *modifier = strchrnul(text, ':');
    AUTO_FREE char *name = must_have(strndup(text, modifier - text));
    bool is_found = is_raw_code(name);
    if (!*name || (*modifier && strcmp(modifier, ":u") != 0 && strcmp(modifier, ":k") != 0))
        return false;
    if (is_found)
        set_counter(event, PERF_TYPE_RAW, strtoull(name + 1, NULL, 16));
    for (size_t i = 0; !is_found && i < ARRAY_COUNT(named_events); i++) {
        const struct named_event *named = &named_events[i];
        if ((is_found = strcmp(name, named->name) == 0 || strcmp(name, named->alias) == 0))
            set_counter(event, named->type, named->config);
    }
    event->attributes.exclude_kernel = *modifier && modifier[1] == 'u';
    event->attributes.exclude_user = *modifier && modifier[1] == 'k';
    return is_found;
}

int event_open_here(const struct event *event)
{
    struct perf_event_attr attributes = event->attributes;
    attributes.size = sizeof(attributes);
    attributes.disabled = 1;
    attributes.sample_period = 1 << 30;
    int descriptor = syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    return descriptor < 0 ? -errno : descriptor;
}

static int try_event(const struct event *event)
{
    AUTO_CLOSE int descriptor = event_open_here(event);
    return descriptor < 0 ? descriptor : 0;
}

static int try_named(const char *name)
{
    struct event event = {0};
    find_counter(name, &event);
    return try_event(&event);
}

static int check_counter(const struct event *event, struct error *error)
{
    int result = try_event(event);
    if (result == 0)
        return 0;
    if (result == -EOPNOTSUPP)
        return error_set(error, result,
                         "cannot sample %s: this machine can count it, but gets no interrupt from "
                         "the counter; " SEE_LIST,
                         event->name);
    if (result != -ENOENT && result != -EINVAL && result != -ENODEV)
        return error_set(error, result, "cannot open the event %s: %s", event->name,
                         strerror(-result));
    if (try_named("cycles") == -ENOENT)
        return error_set(error, result,
                         "cannot sample %s: " NO_COUNTERS "; without -e, bpfprof samples CPU time",
                         event->name);
    return error_set(error, result, "cannot sample %s: this processor does not count it; " SEE_LIST,
                     event->name);
}

/* The one that parts a file from a function, and is not half of a C++ name's "::". */
static const char *find_single_colon(const char *name)
{
    const char *colon = strchr(name, ':');
    return colon && colon[1] != ':' ? colon : NULL;
}

static int set_function(struct event *event, const char *name, struct error *error)
{
    const char *colon = find_single_colon(name);
    event->kind = EVENT_FUNCTION;
    event->function = colon ? colon + 1 : name;
    AUTO_FREE char *file = must_have(strndup(name, colon ? colon - name : 0));
    /* A path in a container leads nowhere here, and is compared as it is. */
    if (!strchr(file, '/') || !realpath(file, event->file))
        snprintf(event->file, sizeof(event->file), "%s", file);
    const char *function = event->function;
    if (!*function || (strchr(function, '-') && !strpbrk(function, ".:")))
        return error_set(error, -EINVAL, "there is no event '%s'; " SEE_LIST, event->name);
    return 0;
}

static const char *why_no_tracepoints(int code)
{
    return code == -ENODEV || code == -ENOENT
               ? "this kernel was built without tracefs"
               : "tracefs cannot be read; run as root, or mount it on /sys/kernel/tracing for this "
                 "user";
}

static int find_tracepoint_or_function(struct event *event, struct error *error)
{
    const char *name = event->name;
    AUTO_CLOSE int events = tracefs_open_events();
    if (events < 0)
        return error_set(error, events,
                         "cannot look for the tracepoint %s: %s (for a function, write "
                         "'" FUNCTION_PREFIX "%s')",
                         name, why_no_tracepoints(events), name);
    uint64_t id;
    int result = tracefs_read_id(events, name, &id);
    if (result == -ENOENT && !tracefs_has_group(events, name))
        return set_function(event, name, error);
    if (result == -ENOENT)
        return error_set(error, result, "this kernel has no tracepoint %s; " SEE_LIST, name);
    event->kind = EVENT_TRACEPOINT;
    event->attributes = (struct perf_event_attr){.type = PERF_TYPE_TRACEPOINT, .config = id};
    if ((result = result ?: try_event(event)) < 0)
        return error_set(error, result, "cannot open the tracepoint %s: %s", name,
                         strerror(-result));
    return 0;
}

int event_find(const char *name, struct event *event, struct error *error)
{
    *event = (struct event){.unit = "count"};
    snprintf(event->name, sizeof(event->name), "%s", name);
    if (starts_with(name, FUNCTION_PREFIX))
        return set_function(event, event->name + strlen(FUNCTION_PREFIX), error);
    if (find_counter(name, event))
        return check_counter(event, error);
    const char *colon = find_single_colon(name);
    if (colon && colon[1] && strspn(colon + 1, "ukhpPGH") == strlen(colon + 1))
        return error_set(error, -EINVAL,
                         "there is no event '%s': of perf's modifiers, bpfprof takes :u or :k, "
                         "after a software or hardware event",
                         name);
    if (colon && !strpbrk(name, "/."))
        return find_tracepoint_or_function(event, error);
    return set_function(event, event->name, error);
}

static bool has_uprobes(void)
{
    return access("/sys/bus/event_source/devices/uprobe", F_OK) == 0;
}

static int list_tracepoints(byte_vector *names)
{
    AUTO_CLOSE int events = tracefs_open_events();
    return events < 0 ? events : tracefs_list(events, names);
}

static void describe_named(bool is_software, const char *topic, finding_vector *findings)
{
    struct finding finding = {.topic = topic};
    size_t left_out = 0;
    for (size_t i = 0, used = 0; i < ARRAY_COUNT(named_events); i++) {
        const struct named_event *named = &named_events[i];
        if ((named->type == PERF_TYPE_SOFTWARE) != is_software || try_named(named->name) < 0)
            continue;
        if (used > 64)
            left_out++;
        else
            used += snprintf(finding.cause + used, sizeof(finding.cause) - used, "%s%s",
                             used ? ", " : "-e ", named->name);
    }
    size_t used = strlen(finding.cause);
    if (left_out)
        snprintf(finding.cause + used, sizeof(finding.cause) - used, " and %zu more", left_out);
    if (!used)
        snprintf(finding.cause, sizeof(finding.cause), "none for -e: %s",
                 try_named("cycles") == -ENOENT ? NO_COUNTERS : "no counter can be sampled");
    vector_push(findings, finding);
}

void events_describe_host(finding_vector *findings)
{
    describe_named(true, "software", findings);
    describe_named(false, "hardware", findings);
    AUTO_VECTOR byte_vector names = {0};
    int result = list_tracepoints(&names);
    size_t count = 0;
    vector_for_each(letter, &names)
        count += *letter == '\n';
    struct finding finding = {.topic = "tracing"};
    const char *functions = has_uprobes() ? "any function" : "no functions, for lack of uprobes";
    if (result < 0)
        snprintf(finding.cause, sizeof(finding.cause), "-e takes %s; no tracepoints: %s", functions,
                 why_no_tracepoints(result));
    else
        snprintf(finding.cause, sizeof(finding.cause),
                 "-e takes %zu tracepoints (--events lists them), and %s", count, functions);
    vector_push(findings, finding);
}

void events_list(FILE *stream)
{
    for (size_t i = 0; i < ARRAY_COUNT(named_events); i++)
        if (try_named(named_events[i].name) == 0)
            fprintf(stream, "%s\n", named_events[i].name);
    AUTO_VECTOR byte_vector names = {0};
    int result = list_tracepoints(&names);
    if (result < 0)
        log_warning("no tracepoints: %s", why_no_tracepoints(result));
    else
        fputs((const char *)names.items, stream);
}
