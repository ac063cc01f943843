#include "history/range.h"

#include <errno.h>
#include <stdarg.h>
#include <sys/param.h>

#include "base/clock.h"
#include "history/read_ahead.h"
#include "history/tree.h"
#include "profile/filter.h"
#include "profile/moment.h"
#include "profile/values.h"
#include "views/amount.h"

/* Intervals end a moment after round times, so a round range reaches just into its neighbours. */
#define SLIVER (100 * MILLISECOND)

enum {
    MOST_WARNINGS = 5,
    /* Intervals of up to this size together take under a second. A small file costs a block. */
    QUICK_BYTES = 3 << 20,
    LEAST_FILE_COST = 4096,
    /* Together, these fit a store's limit on samples. */
    ANSWER_STACKS = 12000,
    ANSWER_GROUPS = 4000,
    ANSWER_MEMORY = 64 << 20,
    /* A filter that leaves so few of a summary's stacks gets more of them from its parts. */
    FEW_STACKS = 100,
    MOST_CLOSER_LOOKS = 5,
};

struct loading {
    const struct history *history;
    const struct range_request *request;
    struct stretch range;
    struct sum sum;
    struct read_ahead ahead;
    bool uses_summaries;
    int closer_looks;
    VECTOR(struct stretch) covered;
    struct range_shortfall shortfall;
    bool is_filter_estimated;
    struct error first_failure;
};

static bool is_quick_to_read(const struct history *history, struct stretch range)
{
    size_t cost = 0;
    vector_for_each(piece, &history->pieces)
        if (cost <= QUICK_BYTES && stretch_length(stretch_overlap(piece->time, range)) > 0)
            cost += MAX(history_size_of(history, piece), LEAST_FILE_COST);
    return cost <= QUICK_BYTES;
}

static bool is_worth_summaries(const struct loading *loading)
{
    bool has_one = false;
    vector_for_each(summary, &loading->history->summaries)
        has_one |= stretch_contains(loading->range, summary->time);
    return has_one && loading->request->exactness != EXACT_STACKS &&
           !is_quick_to_read(loading->history, loading->range);
}

static int add_interval(struct loading *loading, const struct piece *piece, struct profile *whole,
                        struct error *error)
{
    /* A sample can be stamped just before its piece begins, so only a bound inside it applies. */
    struct stretch covered = stretch_overlap(piece->time, loading->range);
    struct profile_filter cut = {.from = covered.start > piece->time.start ? covered.start : 0,
                                 .to = covered.end < piece->time.end ? covered.end : 0};
    if (!cut.from && !cut.to)
        return sum_add(&loading->sum, whole, covered, error);
    CLEANUP(profile_deinit) struct profile part;
    profile_init(&part);
    return profile_filter(&part, whole, &cut, error)
               ?: sum_add(&loading->sum, &part, covered, error);
}

static bool wants_closer_look(struct loading *loading, const struct profile *summary,
                              enum exactness exactness)
{
    if (exactness > loading->request->exactness)
        return true;
    size_t stacks = sum_choose(&loading->sum, summary, NULL);
    return exactness != EXACT_STACKS && stacks && stacks < FEW_STACKS &&
           loading->closer_looks++ < MOST_CLOSER_LOOKS;
}

/* Fails with -EAGAIN if a summary's parts will serve better. */
static int add_piece(struct loading *loading, const struct piece *piece, bool has_parts,
                     struct error *error)
{
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile);
    enum exactness exactness = EXACT_TOTAL;
    int result = read_ahead_unpack(&loading->ahead, piece, &profile, &exactness, error);
    const char *wanted_type = loading->request->sample_type;
    if (result < 0 ||
        (wanted_type &&
         strcmp(wanted_type, values_type(&profile, values_default_column(&profile))) != 0))
        return result;
    if (has_parts && wants_closer_look(loading, &profile, exactness))
        return -EAGAIN;
    result = piece->is_summary
                 ? sum_add_summary(&loading->sum, &profile, piece->time, exactness, error)
                 : add_interval(loading, piece, &profile, error);
    if (result < 0)
        return result;
    vector_push(&loading->covered,
                piece->is_summary ? piece->time : stretch_overlap(piece->time, loading->range));
    if (piece->is_summary) {
        loading->shortfall.is_widened |= !stretch_contains(loading->range, piece->time);
        loading->is_filter_estimated |= exactness > loading->request->exactness;
    }
    return 0;
}

static void leave_out(struct loading *loading, const struct piece *piece, const char *cause)
{
    if (loading->shortfall.unusable_files < MOST_WARNINGS)
        log_warning("leaving out %s: %s", piece_path(piece).text, cause);
    if (!loading->shortfall.unusable_files++)
        error_describe(&loading->first_failure, "%s: %s", piece_path(piece).text, cause);
}

static bool has_parts_in_range(const struct loading *loading, const struct history_node *node)
{
    bool is_inside = stretch_contains(loading->range, node->piece.time);
    int64_t orphaned = stretch_length(stretch_overlap(node->orphaned, loading->range));
    return node->piece.is_summary && orphaned <= (is_inside ? 0 : SLIVER);
}

static bool is_passed_over(const struct loading *loading, const struct history_node *node)
{
    return has_parts_in_range(loading, node) &&
           !(loading->uses_summaries && stretch_contains(loading->range, node->piece.time));
}

static bool expect(void *context, const struct history_node *node)
{
    struct loading *loading = context;
    if (is_passed_over(loading, node))
        return true;
    vector_push(&loading->ahead.expected, &node->piece);
    return false;
}

static bool visit(void *context, const struct history_node *node)
{
    struct loading *loading = context;
    const struct piece *piece = &node->piece;
    if (is_passed_over(loading, node))
        return true;
    bool has_parts = has_parts_in_range(loading, node);
    struct error cause;
    int result = add_piece(loading, piece, has_parts, &cause);
    bool is_other_mode = result == -EINVAL;
    /* One that is gone has just expired. */
    if (result < 0 && result != -ENOENT && (is_other_mode || !has_parts))
        leave_out(loading, piece, cause.message);
    return result < 0 && !is_other_mode;
}

__attribute__((format(printf, 2, 3))) static void add_comment(struct profile *profile,
                                                              const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    vector_push(&profile->comments, profile_add_string(profile, text));
}

static int compare_starts(const void *left, const void *right)
{
    return COMPARE(((const struct stretch *)left)->start, ((const struct stretch *)right)->start);
}

static void note_gaps(struct loading *loading, struct stretch held, struct profile *profile)
{
    vector_push(&loading->covered, {held.end, held.end});
    vector_sort(&loading->covered, compare_starts);
    struct stretch longest = {0};
    int64_t reached = held.start;
    vector_for_each(covered, &loading->covered) {
        struct stretch gap = {reached, covered->start};
        reached = MAX(reached, covered->end);
        if (stretch_length(gap) <= SLIVER)
            continue;
        loading->shortfall.uncovered += stretch_length(gap);
        if (stretch_length(gap) > stretch_length(longest))
            longest = gap;
    }
    if (longest.end)
        add_comment(profile, "%s of this range is missing; the longest gap is from %s to %s",
                    amount_of_time(loading->shortfall.uncovered).text,
                    moment_format_utc(longest.start).text, moment_format_utc(longest.end).text);
}

static void note_shortfall(struct loading *loading, struct stretch held, struct profile *profile)
{
    note_gaps(loading, held, profile);
    if (loading->shortfall.is_widened)
        add_comment(profile,
                    "Only summaries are left of that time, so the range was widened to whole "
                    "ones; it covers %s from %s",
                    amount_of_time(profile->duration).text, moment_format_utc(profile->time).text);
    if (loading->is_filter_estimated && loading->request->exactness != EXACT_STACKS)
        add_comment(profile, "Only summaries are left of that time, and it had too many processes "
                             "or threads for them: totals under this filter are estimates");
    if (loading->shortfall.unusable_files)
        add_comment(profile, "%zu history file(s) could not be used, such as %s",
                    loading->shortfall.unusable_files, loading->first_failure.message);
}

static int explain_nothing(const struct loading *loading, struct stretch span, struct error *error)
{
    const char *type = loading->request->sample_type;
    if (loading->shortfall.unusable_files)
        return error_set(error, -EBADMSG, "%s", loading->first_failure.message);
    if (!span.start)
        return error_set(error, -ENODATA, "there is no history yet");
    struct stretch held = stretch_overlap(loading->range, span);
    if (stretch_length(held) > 0)
        return error_set(error, -ENODATA, "nothing was sampled%s%.40s from %s to %s",
                         type ? " as " : "", type ?: "", moment_format_utc(held.start).text,
                         moment_format_utc(held.end).text);
    return error_set(error, -ENODATA, "there is no history of that time; it runs from %s to %s",
                     moment_format_utc(span.start).text, moment_format_utc(span.end).text);
}

int range_load(const struct history *history, const struct range_request *request,
               struct profile *profile, struct range_shortfall *shortfall, struct error *error)
{
    struct loading loading = {history, request, .ahead.history = history,
                              .range = {request->time.start, request->time.end ?: INT64_MAX}};
    struct stretch span = history_span(history);
    struct stretch held = stretch_overlap(loading.range, span);
    struct sum_options options = request->sum;
    if ((loading.uses_summaries = is_worth_summaries(&loading))) {
        options.keeps_time = false;
        options.memory_limit = ANSWER_MEMORY;
        options.most_stacks = ANSWER_STACKS;
        options.most_groups = ANSWER_GROUPS;
        options.planned_time = stretch_length(held);
    }
    sum_init(&loading.sum, profile, &options);
    /* Newest first: if the mode was changed, the present one decides what can be added. */
    CLEANUP(history_tree_deinit) struct history_tree tree;
    history_tree_init(&tree, history);
    if (loading.uses_summaries)
        history_tree_walk(&tree, loading.range, expect, &loading);
    history_tree_walk(&tree, loading.range, visit, &loading);
    read_ahead_deinit(&loading.ahead);
    sum_finish(&loading.sum);
    if (profile->sample_types.count)
        note_shortfall(&loading, held, profile);
    vector_deinit(&loading.covered);
    if (shortfall)
        *shortfall = loading.shortfall;
    return profile->sample_types.count ? 0 : explain_nothing(&loading, span, error);
}

int history_load(const struct history *history, struct stretch range,
                 const struct sum_options *options, struct profile *profile, struct error *error)
{
    return range_load(history, &(struct range_request){.time = range, .sum = *options}, profile,
                      NULL, error);
}
