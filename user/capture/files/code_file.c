#include "capture/files/code_file.h"

#include <errno.h>
#include <fcntl.h>

struct code_file *code_file_create(uint64_t identity, struct target_file *target, int handle)
{
    struct code_file *file = must_calloc(1, sizeof(*file));
    *file = (struct code_file){1, identity, .target = target, .handle = handle};
    return file;
}

struct code_file *code_file_retain(struct code_file *file)
{
    file->references++;
    return file;
}

void code_file_release(struct code_file *file)
{
    if (--file->references > 0)
        return;
    target_file_release(file->target);
    target_file_release(file->debug);
    close_descriptor(&file->handle);
    mapped_file_release(file->user.mapping.file);
    vector_deinit(&file->layout.segments);
    free(file);
}

bool code_file_is_surely_unchanged(const struct code_file *file)
{
    const struct stat *first = &file->target->status;
    struct statx now;
    return file->handle >= 0 &&
           statx(file->handle, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_SIZE | STATX_MTIME,
                 &now) == 0 &&
           now.stx_size == (uint64_t)first->st_size &&
           now.stx_mtime.tv_sec == first->st_mtim.tv_sec &&
           now.stx_mtime.tv_nsec == first->st_mtim.tv_nsec;
}

enum stack_end code_file_problem(struct code_file *file)
{
    if (file->failure == -ETIMEDOUT && clock_read(CLOCK_MONOTONIC) > file->target->stalled_until)
        file->failure = 0;
    if (is_shortage(file->failure) && clock_read(CLOCK_MONOTONIC) > file->failed_at + RETRY_PAUSE)
        file->failure = 0;
    switch (file->failure) {
    case 0:
        return STACK_GOES_ON;
    case -ETIMEDOUT:
        return STACK_FILE_STALLED;
    case -ECHILD:
    case -ENOMEM:
    case -ETIME:
    case -EPROTO:
        return STACK_PARSER_FAILED;
    default:
        return is_shortage(file->failure) ? STACK_NO_DESCRIPTORS : STACK_FILE_UNREADABLE;
    }
}
