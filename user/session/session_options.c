#include "session/session_options.h"

#include <errno.h>

#include "base/file.h"
#include "cli/commands.h"
#include "cli/naming.h"
#include "host/users.h"
#include "sources/events/events.h"

#define FIELD(name) offsetof(struct session_options, name)

void session_options_init(struct session_options *options, unsigned default_rate)
{
    *options = (struct session_options){.capture = {.source = sources[0], .rate = default_rate}};
}

void session_options_deinit(struct session_options *options)
{
    struct capture_targets *targets = &options->capture.targets;
    vector_deinit(&targets->pids);
    vector_deinit(&targets->tids);
    vector_deinit(&targets->cgroups);
    vector_deinit(&targets->names);
    vector_deinit(&targets->users);
    vector_deinit(&options->capture.events);
    free(options->capture.prepared);
    naming_options_deinit(&options->naming);
}

/* Spaces separate too, so that "$(pidof NAME)" works. */
static int append_ids(void *field, const char *argument, struct error *error)
{
    static const char separators[] = ", \n";
    pid_vector *ids = field;
    const char *at = argument;
    do {
        char *end;
        long id = strtol(at, &end, 10);
        if (end == at || id <= 0 || id > INT_MAX || (*end && !strchr(separators, *end)))
            return error_set(
                error, -EINVAL,
                "expected numbers such as 1234 or 1234,5678 (to choose by name, use --comm)");
        vector_push(ids, id);
        at = end + strspn(end, separators);
    } while (*at);
    return 0;
}

static int append_users(void *field, const char *argument, struct error *error)
{
    AUTO_FREE char *names = must_strdup(argument);
    for (char *rest = names, *name; (name = strsep(&rest, ","));) {
        struct user_entry storage;
        const struct passwd *user = users_find_name(name, &storage);
        unsigned long long id = user ? user->pw_uid : strtoull(name, NULL, 10);
        if (!user && (!*name || name[strspn(name, "0123456789")] || id >= UINT32_MAX))
            return error_set(error, -EINVAL, "there is no user '%s'; give a name or a number",
                             name);
        vector_push((u32_vector *)field, id);
    }
    return 0;
}

static int set_cpus(void *field, const char *argument, struct error *error)
{
    struct capture_targets *targets = field;
    targets->has_cpus = true;
    if (cpu_list_parse(argument, &targets->cpus) < 0)
        return error_set(error, -EINVAL, "expected a list of CPUs such as 0,2-5");
    return 0;
}

/* The caller frees it. */
static char *list_modes(void)
{
    char *list = must_strdup("");
    for (const struct source *const *source = sources; *source; source++) {
        AUTO_FREE char *earlier = list;
        list = must_format("%s%s%s", earlier,
                           !*earlier   ? ""
                           : source[1] ? ", "
                                       : " or ",
                           (*source)->name);
    }
    return list;
}

static int set_rate(void *field, const char *argument, struct error *error)
{
    struct session_options *options = field;
    options->has_rate = true;
    return option_set_count(&options->capture.rate, argument, error);
}

static int set_mode(void *field, const char *argument, struct error *error)
{
    struct session_options *options = field;
    options->has_mode = true;
    for (const struct source *const *source = sources; *source; source++) {
        if (strcmp(argument, (*source)->name) == 0) {
            options->capture.source = *source;
            return 0;
        }
    }
    AUTO_FREE char *modes = list_modes();
    return error_set(error, -EINVAL, "expected %s", modes);
}

struct option_group target_option_group(struct session_options *options)
{
    static const struct option_spec specs[] = {
        {"pid", 'p', "PID[,PID...]", "these processes, with all their threads", append_ids,
         FIELD(capture.targets.pids)},
        {"tid", 't', "TID[,TID...]", "these threads", append_ids, FIELD(capture.targets.tids)},
        {"all", 'a', NULL, "the whole machine, or all of this PID namespace (the default)",
         option_set_flag, FIELD(is_whole_machine)},
        {"children", 0, NULL, "with -p: their descendants too, present and future", option_set_flag,
         FIELD(capture.targets.follows_children)},
        {"cgroup", 'G', "CGROUP", "only tasks in this v2 cgroup or below it; can be repeated",
         option_append_text, FIELD(capture.targets.cgroups)},
        {"comm", 0, "NAME", "only processes or threads of this name; can be repeated",
         option_append_text, FIELD(capture.targets.names)},
        {"user", 'u', "USER", "only tasks of this user; can be repeated", append_users,
         FIELD(capture.targets.users)},
        {"match", 0, "REGEX", "only processes whose command line, service or name matches",
         option_set_pattern, FIELD(capture.targets.match)},
        {"cpus", 'C', "LIST", "only these CPUs, as in 0,2-5", set_cpus, FIELD(capture.targets)},
        {"idle", 0, NULL, "count idle time too", option_set_flag,
         FIELD(capture.targets.includes_idle)},
        {0},
    };
    return (struct option_group){"Targets", specs, options};
}

/* For those who are used to perf. */
static int note_stacks_are_on(void *field, const char *argument, struct error *error)
{
    (void)field;
    (void)error;
    log_info("stacks are always on, with or without frame pointers; %s is not needed",
             argument ? "--call-graph" : "-g");
    return 0;
}

struct option_group sampling_option_group(struct session_options *options)
{
    static const struct option_spec specs[] = {
        {"mode", 0, "cpu|off-cpu|wall|alloc|heap|goroutine|block",
         "time on a CPU (the default), time waiting, both, or memory allocated and still in use; "
         "of a Go program also its heap, its goroutines and their leaks, or the time that they "
         "wait",
         set_mode, 0},
        {"event", 'e', "EVENT",
         "sample an event and not time: page-faults, cycles, a tracepoint such as "
         "syscalls:sys_enter_write, or calls of [FILE:]FUNCTION; can be repeated",
         events_add_option, FIELD(capture)},
        {"period", 'c', "N",
         "one sample in N events of -e, or in N bytes of --mode alloc, whatever that costs",
         option_set_count, FIELD(capture.period)},
        {"frequency", 'F', "HZ", "samples a second on each CPU", set_rate, 0},
        {"user-only", 0, NULL,
         "leave out kernel frames; time in the kernel counts for the user code that asked for it",
         option_set_flag, FIELD(capture.user_only)},
        {"kernel-only", 0, NULL, "only time in the kernel, and only kernel frames", option_set_flag,
         FIELD(capture.kernel_only)},
        {"wakers", 0, NULL, "on top of each wait's stack, show that of whoever ended it",
         option_set_flag, FIELD(capture.wants_waker_stacks)},
        {"cmdline", 0, NULL, "store each process's command line, which may hold secrets",
         option_set_flag, FIELD(capture.keeps_command_lines)},
        {"btf", 0, "FILE", "the kernel's types, for a kernel that has no BTF of its own",
         option_set_text, FIELD(capture.btf_path)},
        {"force", 0, NULL, "accept a kernel that is known to freeze under profilers",
         option_set_flag, FIELD(force)},
        {"whole-stacks", 'g', NULL, NULL, note_stacks_are_on, 0},
        {"call-graph", 0, "METHOD", NULL, note_stacks_are_on, 0},
        {"small-tables", 0, NULL, NULL, option_set_flag, FIELD(capture.has_small_tables)},
        {0},
    };
    return (struct option_group){"Sampling", specs, options};
}

static const char *find_conflict(const struct session_options *options)
{
    const struct capture_targets *targets = &options->capture.targets;
    int chosen = !!targets->pids.count + !!targets->tids.count + !!options->launch.command;
    if (chosen + options->is_whole_machine > 1)
        return "give only one of -p, -t, -a and a command";
    if (targets->follows_children && !targets->pids.count && !options->launch.command)
        return "--children needs -p";
    if (targets->includes_idle && (chosen || targets->cgroups.count || targets->names.count ||
                                   targets->users.count || targets->match))
        return "--idle is only for the whole machine";
    if (targets->includes_idle && !options->capture.source->can_count_idle_time)
        return "--idle is only for --mode cpu";
    if (options->capture.wants_waker_stacks && !options->capture.source->aside_trigger)
        return "--wakers is only for --mode off-cpu and wall";
    if (options->has_mode && options->capture.events.count)
        return "give only one of --mode and -e";
    if (options->capture.period && !options->capture.source->is_thinned)
        return "-c is only for -e and --mode alloc";
    if (options->capture.period && options->has_rate)
        return "give only one of -c and -F";
    if (options->capture.user_only && options->capture.kernel_only)
        return "give only one of --user-only and --kernel-only";
    if (options->launch.as_root && !options->launch.command)
        return "--as-root needs a command to launch";
    return NULL;
}

static int check_ids(const pid_vector *ids, bool must_be_process, struct error *error)
{
    vector_for_each(id, ids) {
        struct task_status status;
        char program[PATH_MAX];
        if (procfs_read_status(*id, &status) < 0)
            return error_set(error, -ESRCH, "there is no %s %d; find the one you mean with %s",
                             must_be_process ? "process" : "thread", *id,
                             must_be_process ? "'pgrep NAME'" : "'ps -L -p PID'");
        if (must_be_process && status.pid != *id)
            return error_set(error, -ESRCH, "%d is a thread of process %d; use -t %d or -p %d", *id,
                             status.pid, *id, status.pid);
        if (status.state == 'Z' && geteuid() == 0 &&
            !(must_be_process && procfs_find_live_thread(*id, program)))
            return error_set(error, -ESRCH, "%d has already exited; choose one that is running",
                             *id);
    }
    return 0;
}

static int check_rate(unsigned rate, struct error *error)
{
    long limit = 100000;
    file_read_number("/proc/sys/kernel/perf_event_max_sample_rate", &limit);
    if (rate > limit)
        return error_set(error, -ERANGE,
                         "-F %u is above this kernel's limit of %ld; lower it, or raise the sysctl "
                         "kernel.perf_event_max_sample_rate",
                         rate, limit);
    return 0;
}

int session_options_check(const struct session_options *options, const char *command)
{
    const char *conflict = find_conflict(options);
    if (conflict)
        return usage_error(command, "%s", conflict);
    if (options->capture.source->is_snapshot && strcmp(command, "record") != 0)
        return usage_error(command,
                           "--mode %s takes a snapshot, so it is only for 'bpfprof record'",
                           options->capture.source->name);
    const struct capture_targets *targets = &options->capture.targets;
    struct error error;
    if (check_ids(&targets->pids, true, &error) < 0 ||
        check_ids(&targets->tids, false, &error) < 0 ||
        check_rate(options->capture.rate, &error) < 0) {
        log_error("%s", error.message);
        return EXIT_FAILED;
    }
    return 0;
}
