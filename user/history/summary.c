#include "history/summary.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/hash.h"
#include "history/store.h"
#include "history/tree.h"

#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
/* After this, a span whose pieces stop short of its end is not expected to get more. */
#define PATIENCE (2 * MINUTE)

enum {
    MOST_GROUPS = 16000,
    MOST_MEMORY = 64 << 20,
};

/* A range has at most a few of each at either end, and the short ones are the least of it. */
const struct summary_level summary_levels[SUMMARY_LEVEL_COUNT] = {
    {MINUTE, 4000, 2}, {5 * MINUTE, 4000, 8},  {20 * MINUTE, 6000, 32},
    {HOUR, 8000, 128}, {4 * HOUR, 12000, 256}, {24 * HOUR, 12000, 512},
};

struct pass {
    struct summary_maker *maker;
    int directory;
    int64_t expiry;
    int64_t now;
    struct history history;
};

const struct summary_level *summary_level_of(struct stretch time)
{
    size_t level = 0;
    while (level + 1 < SUMMARY_LEVEL_COUNT &&
           stretch_length(time) > summary_levels[level].span * 3 / 2)
        level++;
    return &summary_levels[level];
}

static int open_below(const void *directory, const char *name)
{
    int file =
        openat(*(const int *)directory, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    return file < 0 ? -errno : file;
}

static uint64_t hash_of(const struct piece *piece)
{
    return hash_bytes(&piece->time, sizeof(piece->time));
}

static int add_part(const struct pass *pass, const struct piece *part, struct sum *sum)
{
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile);
    enum exactness exactness = EXACT_TOTAL;
    int result = history_unpack(&pass->history, part, &profile, &exactness, NULL);
    if (result < 0)
        return result;
    return part->is_summary ? sum_add_summary(sum, &profile, part->time, exactness, NULL)
                            : sum_add(sum, &profile, part->time, NULL);
}

static int save(struct pass *pass, struct stretch time, const struct sum *sum)
{
    AUTO_VECTOR byte_vector bytes = {0};
    int result = piece_encode_summary(sum->profile, sum->exactness, &bytes);
    if (result < 0)
        return result;
    if (mkdirat(pass->directory, SUMMARIES_FOLDER, 0700) < 0 && errno != EEXIST)
        return -errno;
    AUTO_CLOSE int folder = open_below(&pass->directory, SUMMARIES_FOLDER);
    result = folder < 0 ? folder
                        : store_replace_file(folder, piece_name(time).text,
                                             (struct span){bytes.items, bytes.count});
    if (result < 0)
        return result;
    vector_push(&pass->history.summaries, {time, .is_summary = true});
    pass->maker->announce(pass->maker->context, time);
    return 0;
}

/* Returns 1 if a part turned out to be unusable, and nothing was made. */
static int make_summary(struct pass *pass, const struct summary_level *level,
                        const piece_vector *parts, struct stretch time)
{
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile);
    struct sum sum;
    sum_init(&sum, &profile,
             &(struct sum_options){MOST_MEMORY, .most_stacks = level->most_stacks,
                                   .most_groups = MOST_GROUPS,
                                   .planned_time = stretch_length(time)});
    const struct piece *unusable = NULL;
    vector_for_each(part, parts)
        if (!unusable && add_part(pass, part, &sum) < 0)
            unusable = part;
    sum_finish(&sum);
    if (!unusable)
        return save(pass, time, &sum);
    table_insert(&pass->maker->unusable, hash_of(unusable));
    return 1;
}

/* Takes from `by_end` the pieces of one span that lead up to `last`. Returns what they cover. */
static struct stretch gather_parts(struct table *by_end, const struct piece *last,
                                   int64_t span_start, piece_vector *parts)
{
    struct stretch time = {last->time.end, last->time.end};
    parts->count = 0;
    for (const struct piece *part;
         (part = table_get_pointer(by_end, time.start)) && part->time.start >= span_start;) {
        table_remove(by_end, time.start);
        vector_push(parts, *part);
        time.start = part->time.start;
    }
    return time;
}

/* Newest first, as that is what people look at. Returns 1 if it is worth going through again. */
static int make_level(struct pass *pass, const struct summary_level *level)
{
    CLEANUP(history_tree_deinit) struct history_tree tree;
    history_tree_init(&tree, &pass->history);
    CLEANUP(table_deinit) struct table by_end = {0};
    for (struct history_node *root = tree.newest_root; root; root = root->older)
        if (!table_find(&pass->maker->unusable, hash_of(&root->piece)))
            table_insert(&by_end, root->piece.time.end)->pointer = &root->piece;

    AUTO_VECTOR piece_vector parts = {0};
    int outcome = 0;
    for (const struct history_node *root = tree.newest_root; root; root = root->older) {
        int64_t span_start = root->piece.time.start - root->piece.time.start % level->span;
        int64_t span_end = span_start + level->span;
        struct stretch time = gather_parts(&by_end, &root->piece, span_start, &parts);
        if (parts.count < 2 || span_start < pass->expiry ||
            (time.end < span_end && pass->now < span_end + PATIENCE))
            continue;
        int result = make_summary(pass, level, &parts, time);
        if (result < 0)
            return result;
        outcome |= result;
    }
    return outcome;
}

int summary_make_missing(struct summary_maker *maker, int directory, int64_t expiry, int64_t now)
{
    struct pass pass = {maker, directory, expiry, now, {0}};
    int result = history_init(&pass.history, open_below, &pass.directory, NULL);
    for (size_t level = 0; level < SUMMARY_LEVEL_COUNT && result >= 0; level += result == 0)
        result = make_level(&pass, &summary_levels[level]);
    history_deinit(&pass.history);
    return result;
}
