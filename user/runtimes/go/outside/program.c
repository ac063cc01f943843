#include "runtimes/go/outside/program.h"

#include <errno.h>

#include "base/log.h"

#define MAPPINGS_INTERVAL SECOND

static bool has_module_at(const struct go_program *process, uint64_t start)
{
    vector_for_each(module, &process->modules)
        if (module->start == start)
            return true;
    return false;
}

/* Returns the failure of the last file that could not be examined, or 0. */
static int add_modules(struct go_program *process, bool of_program)
{
    char program[PATH_MAX];
    AUTO_VECTOR byte_vector maps = {0};
    pid_t task = procfs_find_live_thread(process->pid, program);
    if (!task || procfs_read(task, "maps", &maps) < 0)
        return -ESRCH;
    int failure = 0;
    char *text = (char *)maps.items;
    for (struct mapping_report mapping; procfs_next_mapping(&text, &mapping);) {
        if (mapping.path[0] != '/' || (strcmp(mapping.path, program) == 0) != of_program ||
            has_module_at(process, mapping.start))
            continue;
        struct go_file *file = go_files_find(process->files, process->pid, &mapping, of_program);
        if (file->result == 0) {
            file->users++;
            vector_push(&process->modules,
                        {mapping.start, mapping.end, mapping.offset,
                         mapping.start - file->mapped_address, of_program, file});
        } else if (file->result != -ENOENT) {
            failure = file->result;
        }
    }
    return failure;
}

bool go_program_find_modules(struct go_program *process)
{
    return add_modules(process, false) == 0;
}

int go_program_refuse(const struct go_program *process, const char *part, struct error *error)
{
    unsigned release = process->internals->release;
    if (release && release < GO_OLDEST_OBSERVED_RELEASE)
        return error_set(error, -ENOTSUP,
                         "process %d was built with Go 1.%u, and reading its %s takes Go 1.%d or "
                         "later; '--mode cpu' works",
                         process->pid, release, part, GO_OLDEST_OBSERVED_RELEASE);
    return error_set(error, -ENOTSUP,
                     "cannot read the %s of process %d: its Go runtime has an unknown layout%s",
                     part, process->pid,
                     release > GO_NEWEST_KNOWN_RELEASE ? ", and is newer than this bpfprof" : "");
}

static int check_runtime(struct go_program *process, struct error *error)
{
    const struct go_variables *variables = &process->internals->variables;
    unsigned release = process->internals->release;
    if (!variables->goroutines || (release && release < GO_OLDEST_OBSERVED_RELEASE))
        return go_program_refuse(process, "runtime", error);
    uint64_t count;
    if (!remote_read(&process->memory, process->bias + variables->goroutine_count, &count,
                     sizeof(count)))
        return errno == EPERM ? -EPERM : -EAGAIN;
    return count ? 0 : -EAGAIN;
}

static int open_runtime(struct go_program *process, bool searches_libraries, struct error *error)
{
    int result = remote_memory_open(&process->memory, process->pid) ?: add_modules(process, true);
    if (result == 0 && !process->modules.count && searches_libraries)
        add_modules(process, false);
    if (result < 0 || !process->modules.count)
        return result ?: -ENOENT;
    process->internals = &process->modules.items[0].file->internals;
    process->bias = process->modules.items[0].bias;
    process->clock_offset = procfs_monotonic_offset() - procfs_monotonic_offset_of(process->pid);
    return check_runtime(process, error);
}

int go_program_open(struct go_program *process, struct go_files *files, pid_t pid,
                    bool searches_libraries, struct error *error)
{
    *process = (struct go_program){pid, .memory.descriptor = -1, .files = files};
    int result = open_runtime(process, searches_libraries, error);
    if (result == -EPERM || result == -EACCES)
        error_describe(error,
                       "cannot read the memory of process %d: that takes root, or "
                       "CAP_SYS_PTRACE",
                       pid);
    else if (result == -ENOEXEC)
        error_describe(error,
                       "cannot read process %d: its Go function table is damaged or has an "
                       "unknown layout",
                       pid);
    else if (result == -EAGAIN)
        error_describe(error, "the Go runtime of process %d has not started", pid);
    else if (result < 0 && result != -ENOTSUP)
        error_describe(error, "cannot read the program of process %d: %s", pid,
                       worker_failure_text(result));
    if (result < 0)
        go_program_close(process);
    return result;
}

void go_program_close(struct go_program *process)
{
    remote_memory_close(&process->memory);
    vector_for_each(module, &process->modules)
        module->file->users--;
    vector_deinit(&process->modules);
}

static const struct go_module *find_module(const struct go_program *process, uint64_t address)
{
    vector_for_each(module, &process->modules)
        if (address >= module->start && address < module->end)
            return module;
    return NULL;
}

const struct go_module *go_program_module(struct go_program *process, uint64_t address)
{
    const struct go_module *module = find_module(process, address);
    if (module || clock_read(CLOCK_MONOTONIC) - process->mappings_read_at < MAPPINGS_INTERVAL)
        return module;
    process->mappings_read_at = clock_read(CLOCK_MONOTONIC);
    if (remote_memory_is_alive(&process->memory))
        go_program_find_modules(process);
    return find_module(process, address);
}

const struct go_known_site *go_program_site(struct go_program *process, uint64_t address)
{
    static const struct go_known_site none = {.function = "", .file = ""};
    const struct go_module *module = go_program_module(process, address);
    return module ? go_files_site(process->files, module->file, address - module->bias) : &none;
}

uint64_t go_program_variable(struct go_program *process, uint64_t variable)
{
    return variable ? remote_word(&process->memory, process->bias + variable) : 0;
}
