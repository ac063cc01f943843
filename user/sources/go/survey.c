#include "sources/go/survey.h"

#include <errno.h>

#include "observe/observed_process.h"
#include "runtimes/go/outside/program.h"

static void add_command(struct go_survey *survey, struct go_files *files,
                        const struct capture_targets *targets)
{
    const struct go_file *file =
        targets->launched_program ? go_files_find_by_path(files, targets->launched_program) : NULL;
    if (file && file->result == 0)
        vector_push(&survey->programs, {targets->launched_pid, file->internals.release,
                                        file->internals.can_read_heap_profile});
    else
        survey->other_count++;
}

static void add_process(struct go_survey *survey, struct go_files *files, pid_t pid)
{
    struct go_program program;
    int result = go_program_open(&program, files, pid, false, NULL);
    if (result < 0) {
        survey->other_count += result != -ESRCH;
        return;
    }
    vector_push(&survey->programs,
                {pid, program.internals->release,
                 go_program_variable(&program, program.internals->variables.profile_rate) != 0});
    go_program_close(&program);
}

struct go_survey go_survey(const struct capture_targets *targets)
{
    struct go_survey survey = {0};
    CLEANUP(go_files_deinit) struct go_files files;
    CLEANUP(cgroups_deinit) struct cgroups cgroups = {0};
    AUTO_VECTOR pid_vector pids = {0};
    go_files_init(&files);
    if (targets->launched_pid)
        add_command(&survey, &files, targets);
    else
        observed_processes_list(targets, &cgroups, &pids);
    vector_for_each(pid, &pids)
        add_process(&survey, &files, *pid);
    return survey;
}
