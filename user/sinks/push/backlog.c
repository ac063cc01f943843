#include "sinks/push/backlog.h"

#include <sys/param.h>

#include "profile/formats/gzip.h"

enum {
    /* Past this, an interval's rarest stacks are merged. */
    LARGEST_INTERVAL = 128 << 20,
    UNPACKED_SHARE = 16,
};

static void free_pieces(struct backlog *backlog, struct waiting_interval *interval)
{
    vector_for_each(piece, &interval->pieces) {
        backlog->size -= piece->bytes.size;
        free((void *)piece->bytes.data);
    }
    vector_deinit(&interval->pieces);
}

void backlog_deinit(struct backlog *backlog)
{
    vector_for_each(interval, &backlog->intervals)
        free_pieces(backlog, interval);
    vector_deinit(&backlog->intervals);
    history_deinit(&backlog->files);
}

int backlog_resume(struct backlog *backlog, struct stretch missed)
{
    AUTO_VECTOR piece_vector files = {0};
    int directory = backlog->open(backlog->context, ".");
    int result = directory < 0 ? directory : piece_list(directory, false, &files);
    vector_for_each(file, &files) {
        if (file->time.end <= missed.start || file->time.start >= missed.end)
            continue;
        vector_push(&backlog->intervals,
                    {.time = {MAX(file->time.start, missed.start), file->time.end}});
        missed.start = file->time.end;
    }
    return result;
}

/* The newest always stays. */
static size_t make_room(struct backlog *backlog)
{
    size_t freed = 0;
    while (backlog->size > backlog->size_limit && freed + 1 < backlog_count(backlog))
        free_pieces(backlog, &backlog->intervals.items[freed++]);
    if (backlog->open)
        return 0;
    vector_remove(&backlog->intervals, 0, freed);
    return freed;
}

/* Most pieces are taken again at once, so packing pays only where room may run short. */
static struct span copy_to_keep(const struct backlog *backlog, struct span bytes)
{
    byte_vector copy = {0};
    if (backlog->size || bytes.size > backlog->size_limit / UNPACKED_SHARE)
        gzip_compress(bytes, &copy);
    else
        vector_append(&copy, bytes.data, bytes.size);
    return (struct span){must_realloc(copy.items, copy.count, 1), copy.count};
}

size_t backlog_add(struct backlog *backlog, struct piece piece, bool ends_interval)
{
    size_t count = backlog->intervals.count;
    /* They do not meet if the clock has been set. */
    if (!backlog->is_last_open || backlog->intervals.items[count - 1].time.end != piece.time.start)
        vector_push(&backlog->intervals, {.time = piece.time});
    struct waiting_interval *last = &backlog->intervals.items[backlog->intervals.count - 1];
    piece.bytes = copy_to_keep(backlog, piece.bytes);
    vector_push(&last->pieces, piece);
    last->time.end = piece.time.end;
    backlog->size += piece.bytes.size;
    backlog->is_last_open = !ends_interval;
    return make_room(backlog);
}

static int load(struct backlog *backlog, const struct waiting_interval *interval,
                struct profile *profile, struct error *error)
{
    const struct sum_options options = {.memory_limit = LARGEST_INTERVAL};
    if (interval->pieces.count) {
        CLEANUP(history_deinit) struct history memory;
        history_init(&memory, NULL, NULL, &interval->pieces);
        return history_load(&memory, interval->time, &options, profile, error);
    }
    if (history_span(&backlog->files).end < interval->time.end) {
        history_deinit(&backlog->files);
        int result = history_init(&backlog->files, backlog->open, backlog->context, NULL);
        if (result < 0)
            return error_set(error, result, "cannot list the history: %s", strerror(-result));
        /* A share of a summary would be a guess at the interval. */
        backlog->files.summaries.count = 0;
    }
    return history_load(&backlog->files, interval->time, &options, profile, error);
}

int backlog_take(struct backlog *backlog, struct profile *profile, struct error *error)
{
    int result = profile ? load(backlog, backlog->intervals.items, profile, error) : 0;
    free_pieces(backlog, backlog->intervals.items);
    vector_remove(&backlog->intervals, 0, 1);
    return result;
}
