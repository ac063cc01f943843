#include "history/history.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "profile/filter.h"
#include "profile/formats/pprof.h"
#include "profile/moment.h"

enum {
    LARGEST_PIECE = 64 << 20,
    MOST_WARNINGS = 5,
};

int history_init(struct history *history, history_opener *open, const void *context,
                 const piece_vector *recent)
{
    *history = (struct history){.open = open, .context = context};
    piece_vector *pieces = &history->pieces;
    int result = open ? open(context, ".") : 0;
    if (open && result >= 0)
        result = piece_list(result, false, pieces);
    if (!recent || !recent->count)
        return result;

    /* A file is the sum of some recent pieces. Those are used, unless the first has been dropped.
     */
    struct stretch in_memory = {recent->items[0].time.start,
                                recent->items[recent->count - 1].time.end};
    int64_t filed_until = 0;
    size_t kept = 0;
    vector_for_each(file, pieces) {
        if (file->time.start < in_memory.start)
            filed_until = MAX(filed_until, file->time.end);
        if (file->time.start < in_memory.start || file->time.start >= in_memory.end)
            pieces->items[kept++] = *file;
    }
    pieces->count = kept;
    vector_for_each(piece, recent)
        if (piece->time.end > filed_until)
            vector_push(pieces, *piece);
    piece_sort(pieces);
    return result;
}

static int open_below_path(const void *directory, const char *name)
{
    AUTO_FREE char *path = must_format("%s/%s", (const char *)directory, name);
    int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return file < 0 ? -errno : file;
}

int history_init_from_path(struct history *history, const char *path, struct error *error)
{
    int result = history_init(history, open_below_path, path, NULL);
    if (result < 0)
        return error_set(error, result, "%s", strerror(-result));
    if (!history->pieces.count)
        return error_set(error, -ENODATA,
                         "it is a directory, and holds no history of 'bpfprof serve'");
    return 0;
}

void history_deinit(struct history *history)
{
    vector_deinit(&history->pieces);
}

struct stretch history_span(const struct history *history)
{
    const piece_vector *pieces = &history->pieces;
    if (!pieces->count)
        return (struct stretch){0};
    return (struct stretch){pieces->items[0].time.start, pieces->items[pieces->count - 1].time.end};
}

int history_read(const struct history *history, const struct piece *piece, size_t limit,
                 byte_vector *buffer, struct span *bytes)
{
    *bytes = piece->bytes;
    if (bytes->data)
        return 0;
    AUTO_CLOSE int file = history->open(history->context, piece_name(piece->time).text);
    struct stat status;
    if (file < 0 || fstat(file, &status) < 0)
        return file < 0 ? file : -errno;
    size_t wanted = MIN((size_t)status.st_size, limit);
    vector_reserve(buffer, wanted);
    ssize_t size = pread(file, buffer->items, wanted, 0);
    if (size < 0)
        return -errno;
    *bytes = (struct span){buffer->items, size};
    return 0;
}

static int add_piece(const struct history *history, const struct piece *piece, struct stretch range,
                     struct sum *sum, struct error *error)
{
    AUTO_VECTOR byte_vector buffer = {0};
    struct span bytes;
    int result = history_read(history, piece, LARGEST_PIECE, &buffer, &bytes);
    if (result < 0)
        return error_set(error, result, "%s", strerror(-result));
    if (!bytes.size)
        return error_set(error, -EBADMSG, "it is empty");
    CLEANUP(profile_deinit) struct profile whole;
    profile_init(&whole);
    if ((result = pprof_read(bytes, &whole, error)) < 0)
        return result;

    /* A sample can be stamped just before its piece begins, so only a bound inside it applies. */
    struct profile_filter cut = {.from = range.start > piece->time.start ? range.start : 0,
                                 .to = range.end < piece->time.end ? range.end : 0};
    struct stretch covered = {cut.from ?: piece->time.start, cut.to ?: piece->time.end};
    if (!cut.from && !cut.to)
        return sum_add(sum, &whole, covered, error);
    CLEANUP(profile_deinit) struct profile part;
    profile_init(&part);
    result = profile_filter(&part, &whole, &cut, error);
    return result < 0 ? result : sum_add(sum, &part, covered, error);
}

static int explain_nothing(const struct history *history, struct error *error)
{
    struct stretch span = history_span(history);
    if (!span.start)
        return error_set(error, -ENODATA, "there is no history yet");
    return error_set(error, -ENODATA, "there is no history of that time; it runs from %s to %s",
                     moment_format(span.start).text, moment_format(span.end).text);
}

int history_load(const struct history *history, struct stretch range,
                 const struct sum_options *options, struct profile *profile, struct error *error)
{
    range.end = range.end ?: INT64_MAX;
    struct sum sum;
    sum_init(&sum, profile, options);
    size_t left_out = 0;
    struct error first_failure;
    /* Newest first: if the mode was changed, the present one decides what can be added. */
    for (size_t i = history->pieces.count; i-- > 0;) {
        const struct piece *piece = &history->pieces.items[i];
        if (piece->time.end <= range.start || piece->time.start >= range.end)
            continue;
        struct error cause;
        int result = add_piece(history, piece, range, &sum, &cause);
        /* One that is gone has just expired. */
        if (result == 0 || result == -ENOENT)
            continue;
        if (left_out < MOST_WARNINGS)
            log_warning("leaving out %s: %s", piece_name(piece->time).text, cause.message);
        if (!left_out++)
            error_describe(&first_failure, "%s: %s", piece_name(piece->time).text, cause.message);
    }
    sum_finish(&sum);
    if (!profile->sample_types.count)
        return left_out ? error_set(error, -EBADMSG, "%s", first_failure.message)
                        : explain_nothing(history, error);
    if (left_out) {
        AUTO_FREE char *note = must_format("%zu history file(s) could not be used, such as %s",
                                           left_out, first_failure.message);
        vector_push(&profile->comments, profile_add_string(profile, note));
    }
    return 0;
}
