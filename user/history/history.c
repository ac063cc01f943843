#include "history/history.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/table.h"
#include "profile/formats/pprof.h"

enum {
    LARGEST_PIECE = 64 << 20
};

/*
 * A file is the sum of some recent pieces. Those are used, unless the first has been dropped. Only
 * exact bounds tell which files these are: after the clock is set back, others cover the same time.
 */
static void add_recent(piece_vector *pieces, const piece_vector *recent)
{
    CLEANUP(table_deinit) struct table starts = {0};
    CLEANUP(table_deinit) struct table ends = {0};
    for (size_t i = 0; i < recent->count; i++) {
        table_insert(&starts, recent->items[i].time.start);
        table_insert(&ends, recent->items[i].time.end)->value = i + 1;
    }
    size_t filed = 0;
    size_t kept = 0;
    vector_for_each(file, pieces) {
        if (table_find(&starts, file->time.start))
            continue;
        const struct table_entry *last = table_find(&ends, file->time.end);
        if (last)
            filed = last->value;
        pieces->items[kept++] = *file;
    }
    pieces->count = kept;
    vector_append(pieces, recent->items + filed, recent->count - filed);
    piece_sort(pieces);
}

int history_init(struct history *history, history_opener *open, const void *context,
                 const piece_vector *recent)
{
    *history = (struct history){.open = open, .context = context};
    /* Summaries first, so that none is listed without the intervals that it was made from. */
    int folder = open ? open(context, SUMMARIES_FOLDER) : -1;
    if (folder >= 0)
        piece_list(folder, true, &history->summaries);
    int result = open ? open(context, ".") : 0;
    if (open && result >= 0)
        result = piece_list(result, false, &history->pieces);
    if (recent && recent->count)
        add_recent(&history->pieces, recent);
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
    if (!history->pieces.count && !history->summaries.count)
        return error_set(error, -ENODATA,
                         "it is a directory, and holds no history of 'bpfprof serve'");
    return 0;
}

void history_deinit(struct history *history)
{
    vector_deinit(&history->pieces);
    vector_deinit(&history->summaries);
}

static void widen(struct stretch *span, const piece_vector *pieces)
{
    vector_for_each(piece, pieces)
        *span = (struct stretch){MIN(span->start ?: INT64_MAX, piece->time.start),
                                 MAX(span->end, piece->time.end)};
}

struct stretch history_span(const struct history *history)
{
    struct stretch span = {0};
    widen(&span, &history->pieces);
    widen(&span, &history->summaries);
    return span;
}

int history_read(const struct history *history, const struct piece *piece, size_t limit,
                 byte_vector *buffer, struct span *bytes)
{
    *bytes = piece->bytes;
    if (bytes->data)
        return 0;
    AUTO_CLOSE int file = history->open(history->context, piece_path(piece).text);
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

size_t history_size_of(const struct history *history, const struct piece *piece)
{
    if (piece->bytes.data)
        return piece->bytes.size;
    AUTO_CLOSE int file = history->open(history->context, piece_path(piece).text);
    struct stat status;
    return file < 0 || fstat(file, &status) < 0 ? 0 : status.st_size;
}

int history_unpack(const struct history *history, const struct piece *piece,
                   struct profile *profile, enum exactness *exactness, struct error *error)
{
    AUTO_VECTOR byte_vector buffer = {0};
    struct span bytes;
    int result = history_read(history, piece, LARGEST_PIECE, &buffer, &bytes);
    if (result < 0)
        return error_set(error, result, "%s", strerror(-result));
    if (!bytes.size)
        return error_set(error, -EBADMSG, "it is empty");
    struct piece_header header;
    *exactness = piece_read_header(bytes, &header) ? header.exactness : EXACT_TOTAL;
    return pprof_read(bytes, profile, error);
}
