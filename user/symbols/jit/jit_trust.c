#include "symbols/jit/jit_trust.h"

#include "symbols/jit/jit_symbols.h"

const char *jit_file_objection(const struct opened_file *opened, uid_t user, int64_t start_time)
{
    if (opened->result == -EINVAL)
        return "it is not a regular file";
    if (opened->result < 0)
        return worker_failure_text(opened->result);
    /* A link's owner is not its target's, so a stranger could point it at any file of the process.
     */
    if (opened->is_link)
        return "it is a symbolic link";
    const struct stat *status = &opened->file->status;
    if (status->st_uid != user && status->st_uid != 0)
        return "its owner is neither the process's user nor root";
    if (timespec_nanoseconds(status->st_mtim) < start_time - JIT_CLOCK_SLACK)
        return "it is older than the process, so an earlier one with that PID left it";
    return NULL;
}
