#include "session/survivors.h"

#include "records.h"

static bool is_survivor(const struct capture *capture, pid_t pid)
{
    struct task_status status;
    char program[PATH_MAX];
    return capture_lists_id(capture, pid) && procfs_read_status(pid, &status) == 0 &&
           (status.state != 'Z' || procfs_find_live_thread(pid, program));
}

bool survivors_remain(struct survivors *survivors, const struct capture *capture)
{
    if (survivors->known && is_survivor(capture, survivors->known))
        return true;
    AUTO_VECTOR pid_vector pids = {0};
    /* A daemon forks twice, and one pass can come too early for a child and too late for its
     * parent. */
    for (int pass = 0; pass < 3; pass++) {
        procfs_list_processes(&pids);
        vector_for_each(pid, &pids) {
            if (is_survivor(capture, *pid)) {
                survivors->known = *pid;
                return true;
            }
        }
    }
    survivors->known = 0;
    return false;
}

void survivors_tell(struct survivors *survivors, bool were_sampled)
{
    pid_t pid = TAKE(survivors->known, 0);
    char name[TASK_NAME_SIZE];
    if (!pid || procfs_read_name(pid, name) < 0)
        return;
    if (were_sampled)
        log_info("the command exited early, so what it left behind was sampled; %s (process %d) is "
                 "still running",
                 name, pid);
    else
        log_info("the command exited, and left %s (process %d) running; to sample that, use "
                 "'-p %d --children', or launch it with -d",
                 name, pid, pid);
}
