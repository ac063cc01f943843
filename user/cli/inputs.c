#include "cli/inputs.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "cli/given_binaries.h"
#include "history/range.h"
#include "profile/formats/load.h"
#include "profile/merge.h"
#include "profile/values.h"

/* A longer history is thinned to fit. */
#define HISTORY_MEMORY ((size_t)256 << 20)

static bool is_history(const char *path)
{
    struct stat status;
    return strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static int load_history(const struct input_options *input, const char *path,
                        struct profile *profile, struct error *error)
{
    CLEANUP(history_deinit) struct history history;
    struct error cause;
    int result = history_init_from_path(&history, path, &cause);
    int64_t start = history_span(&history).start;
    struct stretch range = {moment_resolve(input->selection.from, start, input->selection.now),
                            moment_resolve(input->selection.to, start, input->selection.now)};
    const struct profile_filter *filter = &input->selection.filter;
    bool is_exact =
        input->is_exact || filter->focus.count || filter->ignore.count || filter->labels.count;
    const struct range_request request = {range,
                                          {HISTORY_MEMORY, .keeps_time = input->keeps_time},
                                          .exactness = is_exact ? EXACT_STACKS : EXACT_TOTAL};
    if (result == 0)
        result = range_load(&history, &request, profile, NULL, &cause);
    return result < 0 ? error_set(error, result, "%s: %s", path, cause.message) : 0;
}

static int load_input(const struct input_options *input, const char *path, struct profile *profile,
                      struct error *error)
{
    if (is_history(path))
        return load_history(input, path, profile, error);
    int result = profile_load(path, profile, error);
    if (result == 0 && selection_has_range(&input->selection) && profile_sample_count(profile) &&
        !values_have_time(profile))
        return error_set(error, -ENODATA,
                         "%s: its samples have no time for --from and --to to go by; record with "
                         "--timestamps",
                         path);
    return result;
}

static int load_all(const struct input_options *input, const text_vector *paths,
                    struct profile *sum, struct error *error)
{
    int result = load_input(input, paths->items[0], sum, error);
    for (size_t i = 1; i < paths->count && result == 0; i++) {
        CLEANUP(profile_deinit) struct profile addend;
        profile_init(&addend);
        struct error cause;
        result = load_input(input, paths->items[i], &addend, error);
        if (result == 0 && (result = profile_merge(sum, &addend, &cause)) < 0)
            error_describe(error, "cannot merge %s with %s: %s", paths->items[i],
                           i == 1 ? paths->items[0] : "the files before it", cause.message);
    }
    return result;
}

/* 0 if there is no history among them. */
static int64_t start_of_histories(const text_vector *paths)
{
    int64_t earliest = 0;
    vector_for_each(path, paths) {
        CLEANUP(history_deinit) struct history history = {0};
        if (is_history(*path) && history_init_from_path(&history, *path, NULL) == 0)
            earliest = MIN(earliest ?: INT64_MAX, history_span(&history).start);
    }
    return earliest;
}

bool inputs_holds_history(const char *path)
{
    return start_of_histories(&(text_vector){.items = &path, .count = 1});
}

static void anchor(struct moment *moment, int64_t start)
{
    if (start && moment->kind == MOMENT_AFTER_START)
        *moment = (struct moment){MOMENT_ABSOLUTE, moment_resolve(*moment, start, 0)};
}

int inputs_load(const struct input_options *options, const text_vector *paths,
                struct profile *profile, struct profile *stored_base, struct error *error)
{
    /* Cutting a history moves its start, so an offset would then mean a later time. */
    struct input_options anchored = *options;
    int64_t start = selection_has_range(&options->selection) ? start_of_histories(paths) : 0;
    anchor(&anchored.selection.from, start);
    anchor(&anchored.selection.to, start);
    const struct input_options *input = &anchored;
    int result = load_all(input, paths, profile, error);
    if (result == 0 && input->binaries.count)
        given_binaries_name(&input->binaries, profile);
    if (result == 0)
        result = selection_choose_sample_type(&input->selection, profile, error);
    /* A history is cut to the range as it is read. */
    struct selection remaining = input->selection;
    bool is_cut = true;
    vector_for_each(path, paths)
        is_cut = is_cut && is_history(*path);
    if (is_cut)
        remaining.from = remaining.to = (struct moment){0};
    if (result < 0)
        return result;
    bool is_difference = stored_base && profile_take_base(profile, stored_base);
    result = selection_filter(&remaining, profile, error);
    if (result == 0 && is_difference)
        result = selection_filter(&remaining, stored_base, error);
    return result < 0 ? result : is_difference;
}
