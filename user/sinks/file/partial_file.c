#include "sinks/file/partial_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "binary/binary.h"
#include "host/invoking_user.h"
#include "sinks/file/output_file.h"

/* With the time that naming takes, it is then at most 10 s behind. */
#define INTERVAL (8 * SECOND)

enum {
    LEAST_APPENDED_SIZE = 1 << 20, /* before it is worth writing anew */
    MOST_NUMBERED = 1000,
};

/* cpu.pb.gz gives cpu.partial.pb.gz. What an earlier run has left is not overwritten. */
static char *choose_path(const char *output)
{
    const char *name = path_base_name(output);
    const char *dot = strrchr(name, '.');
    size_t length = dot && dot > name ? (size_t)(dot - output) : strlen(output);
    if (dot && strcmp(dot, ".gz") == 0 && dot - name > 3 && starts_with(dot - 3, ".pb"))
        length -= 3;
    for (unsigned number = 1; number < MOST_NUMBERED; number++) {
        char *path = number == 1
                         ? must_format("%.*s.partial.pb.gz", (int)length, output)
                         : must_format("%.*s.partial-%u.pb.gz", (int)length, output, number);
        struct stat status;
        if (lstat(path, &status) < 0)
            return path;
        free(path);
    }
    return NULL;
}

void partial_file_init(struct partial_file *partial, const text_vector *outputs)
{
    *partial = (struct partial_file){.due_at = FOREVER};
    vector_for_each(output, outputs)
        if (!partial->output && output_file_is_ordinary(*output))
            partial->output = *output;
    if (partial->output)
        partial->due_at = clock_read(CLOCK_MONOTONIC) + INTERVAL;
}

struct whole {
    struct partial_file *partial;
    const struct profile *named;
    const struct profile *draft;
};

static int write_whole(FILE *stream, const void *context)
{
    const struct whole *whole = context;
    struct partial_file *partial = whole->partial;
    /* It is as private as the output will be. */
    struct stat output;
    if (stat(partial->output, &output) == 0)
        fchmod(fileno(stream), (output.st_mode & 0666) | S_IWUSR);
    partial->parts = (struct pprof_parts){0};
    struct pprof_write_options options = {.gzip = true, .parts = &partial->parts};
    int result = whole->named->duration ? pprof_write(whole->named, &options, stream) : 0;
    result = result ?: pprof_write(whole->draft, &options, stream);
    partial->whole_size = MAX(ftell(stream), 0);
    partial->appended_size = 0;
    return result;
}

/* With one write, which a kill hardly ever splits. What does not fit is taken off again. */
static int append(struct partial_file *partial, const struct profile *draft)
{
    AUTO_VECTOR byte_vector bytes = {0};
    struct pprof_write_options options = {.gzip = true, .parts = &partial->parts};
    CLEANUP(user_rights_release) struct user_rights rights;
    int result = user_rights_assume(&rights) ?: pprof_encode(draft, &options, &bytes);
    if (result < 0)
        return result;
    AUTO_CLOSE int file =
        open(partial->path, O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    off_t size = (off_t)(partial->whole_size + partial->appended_size);
    if (file < 0 || lseek(file, 0, SEEK_END) != size)
        return -ESTALE;
    if ((result = file_write_all(file, bytes.items, bytes.count)) < 0)
        (void)!ftruncate(file, size);
    partial->appended_size += bytes.count;
    return result;
}

void partial_file_update(struct partial_file *partial, struct session *session,
                         const struct profile *named)
{
    int64_t now = clock_read(CLOCK_MONOTONIC);
    if (now < partial->due_at)
        return;
    partial->due_at = now + INTERVAL;
    bool can_append = partial->is_up_to_date && named->duration == partial->named_duration &&
                      partial->appended_size < MAX(2 * partial->whole_size, LEAST_APPENDED_SIZE);
    CLEANUP(profile_deinit) struct profile draft;
    session_init_profile(session, &draft);
    if (!session_draft(session, !can_append, &draft)) {
        partial->due_at = FOREVER;
        return;
    }
    draft.duration += named->duration;
    if (can_append) {
        partial->is_up_to_date = append(partial, &draft) == 0;
        /* Somebody has removed it, or the disk is full: writing it anew will tell. */
        partial->due_at = partial->is_up_to_date ? partial->due_at : now;
        return;
    }
    if (!partial->path && !(partial->path = choose_path(partial->output)))
        return;
    struct error error;
    partial->named_duration = named->duration;
    partial->is_up_to_date =
        output_file_write(partial->path, write_whole, &(struct whole){partial, named, &draft},
                          &error) == 0;
    partial->exists |= partial->is_up_to_date;
    if (!partial->is_up_to_date && !TAKE(partial->has_warned, true))
        log_warning("%s", error.message);
}

void partial_file_finish(struct partial_file *partial, bool is_output_written)
{
    AUTO_FREE char *path = TAKE(partial->path, NULL);
    if (!partial->exists)
        return;
    CLEANUP(user_rights_release) struct user_rights rights = {0};
    if (!is_output_written)
        log_warning("all but the last few seconds are in %s", path);
    else if (user_rights_assume(&rights) == 0)
        unlink(path);
}
