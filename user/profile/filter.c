#include "profile/filter.h"

#include <sys/param.h>

#include "base/text.h"
#include "profile/copy.h"
#include "profile/frame_kind.h"
#include "profile/homonyms.h"
#include "profile/idle.h"
#include "profile/labels.h"
#include "profile/pattern.h"
#include "profile/values.h"

enum mark {
    MARK_FOCUSED = 1,
    MARK_IGNORED = 2,
};

void profile_filter_deinit(struct profile_filter *filter)
{
    vector_deinit(&filter->focus);
    vector_deinit(&filter->ignore);
    vector_deinit(&filter->labels);
}

static bool is_kernel(const struct profile *profile, uint32_t id)
{
    const struct profile_location *location = profile_location(profile, id);
    return frame_kind(profile, location, MAX(location->line_count, 1) - 1) == FRAME_KERNEL;
}

static const char *name_of(const struct profile *profile, uint32_t id)
{
    const struct profile_function *function = profile_function(profile, id);
    return profile_string(profile, function->name ?: function->system_name);
}

static void mark_matches(const struct profile *profile, const struct pattern *pattern,
                         enum mark mark, uint8_t *marks)
{
    AUTO_FREE bool *matches = must_calloc(interner_count(&profile->functions), sizeof(bool));
    for (uint32_t id = 0; id < interner_count(&profile->functions); id++)
        matches[id] = pattern_matches(pattern, name_of(profile, id));
    CLEANUP(homonyms_deinit) struct homonyms homonyms = {0};
    if (strstr(pattern->text, " ("))
        homonyms_init(&homonyms, profile);
    for (uint32_t id = 0; id < interner_count(&profile->locations); id++) {
        const struct profile_location *location = profile_location(profile, id);
        for (uint32_t line = 0; line < location->line_count; line++) {
            uint32_t function = location->lines[line].function;
            const char *suffix = homonyms_find(&homonyms, location, line).suffix;
            if (matches[function] ||
                (*suffix && pattern_matches_function(pattern, name_of(profile, function), suffix)))
                marks[id] |= mark;
        }
    }
}

static int mark_locations(const struct profile *profile, const text_vector *patterns,
                          enum mark mark, uint8_t *marks, struct error *error)
{
    vector_for_each(text, patterns) {
        CLEANUP(pattern_deinit) struct pattern pattern;
        int result = pattern_init(&pattern, *text, error);
        if (result < 0)
            return result;
        mark_matches(profile, &pattern, mark, marks);
    }
    return 0;
}

static bool wants_stack(const struct profile *profile, const struct profile_filter *filter,
                        const uint8_t *location_marks, uint32_t id)
{
    if (!filter->focus.count && !filter->ignore.count)
        return true;
    unsigned marks = filter->focus.count ? 0 : MARK_FOCUSED;
    struct profile_stack stack = profile_stack(profile, id);
    for (size_t i = 0; i < stack.count; i++)
        marks |= location_marks[stack.locations[i]];
    return marks == MARK_FOCUSED;
}

static bool is_negated(const char *condition)
{
    size_t length = strcspn(condition, "=");
    return length && condition[length - 1] == '!';
}

char *profile_filter_key(const char *condition)
{
    return must_format("%.*s", (int)strcspn(condition, "=") - is_negated(condition), condition);
}

static bool has_label(const struct profile *profile, uint32_t labels, const char *condition)
{
    const char *equals = strchrnul(condition, '=');
    AUTO_FREE char *key = profile_filter_key(condition);
    struct label_buffer buffer;
    const char *value = label_to_group_by(profile, labels, key, &buffer);
    return *equals && strcmp(value ? value : "", equals + 1) == 0;
}

static bool wants_labels(const struct profile *profile, const struct profile_filter *filter,
                         uint32_t labels)
{
    vector_for_each(condition, &filter->labels) {
        size_t key_length = strcspn(*condition, "=") + 1;
        bool has_one = false;
        vector_for_each(choice, &filter->labels)
            has_one = has_one || (strncmp(*choice, *condition, key_length) == 0 &&
                                  has_label(profile, labels, *choice));
        if (has_one == is_negated(*condition))
            return false;
    }
    return true;
}

static bool names_waker(const struct profile *profile, uint32_t id)
{
    const struct profile_location *location = profile_location(profile, id);
    return location->line_count &&
           starts_with(name_of(profile, location->lines[0].function), WAKER_PREFIX);
}

/* Of the frames from `start` to `end`, the first under all of the kernel's. */
static size_t first_user_frame(const struct profile *profile, struct profile_stack stack,
                               size_t start, size_t end)
{
    while (end > start && !is_kernel(profile, stack.locations[end - 1]))
        end--;
    return end;
}

/* Where a wait's own frames begin: past those of its waker, if it has them. */
static size_t first_own_frame(const struct profile *profile, struct profile_stack stack)
{
    for (size_t i = 0; i < stack.count; i++)
        if (names_waker(profile, stack.locations[i]))
            return i + 1;
    return 0;
}

/* As a recording with --user-only would have it: a stack with no user code reads "[kernel]". */
static uint32_t copy_user_stack(struct profile_copier *copier, uint32_t id)
{
    const struct profile *source = copier->from;
    struct profile_stack stack = profile_stack(source, id);
    AUTO_VECTOR u32_vector locations = {0};
    size_t own = first_own_frame(source, stack);
    for (size_t i = first_user_frame(source, stack, 0, own); i < own; i++)
        vector_push(&locations, copy_location(copier, stack.locations[i]));
    size_t first = first_user_frame(source, stack, own, stack.count);
    if (first > own &&
        (first == stack.count ||
         frame_kind(source, profile_location(source, stack.locations[first]), 0) == FRAME_NOTE))
        vector_push(&locations, profile_add_named_location(copier->to, "[kernel]"));
    for (size_t i = first; i < stack.count; i++)
        vector_push(&locations, copy_location(copier, stack.locations[i]));
    return profile_add_stack(copier->to, locations.items, locations.count);
}

/* Counts stay with a sample's start, so that adjoining ranges add up to the whole. */
static bool cut_to_range(const struct profile *profile, const struct profile_filter *filter,
                         uint32_t id, int64_t *time, int64_t *values)
{
    if (!*time || (!filter->from && !filter->to))
        return true;
    int64_t limit = filter->to ? filter->to : INT64_MAX;
    bool starts_inside = *time >= filter->from && *time < limit;
    int64_t length = values_sample_length(profile, id);
    /* A CPU sample was taken at an instant, and only stands for its period. */
    if (!length || strcmp(values_type(profile, profile->sample_types.count - 1), "cpu") == 0)
        return starts_inside;

    int64_t end = *time;
    value_add(&end, length);
    *time = MAX(*time, filter->from);
    end = MIN(end, limit);
    if (end <= *time)
        return false;
    for (size_t column = 0; column < profile->sample_types.count; column++) {
        if (values_unit(profile, column).dimension == DIMENSION_TIME)
            values[column] = (int64_t)((__int128)values[column] * (end - *time) / length);
        else if (!starts_inside)
            values[column] = 0;
    }
    return true;
}

void profile_time_span(const struct profile *profile, int64_t *start, int64_t *end)
{
    *start = *end = MAX(profile->time, 0);
    if (*start)
        value_add(end, MAX(profile->duration, 0));
    for (uint32_t id = 0; id < profile_sample_count(profile); id++) {
        int64_t time = profile_sample(profile, id)->time;
        if (time && (!*start || (time < *start && profile->time <= 0)))
            *start = time;
        *end = MAX(*end, time);
    }
}

static void narrow_header(struct profile *result, const struct profile *source,
                          const struct profile_filter *filter)
{
    int64_t start;
    int64_t end;
    profile_time_span(source, &start, &end);
    result->time = MAX(start, filter->from);
    result->duration = MAX((filter->to ? MIN(end, filter->to) : end) - result->time, 0);
}

int profile_filter(struct profile *result, const struct profile *source,
                   const struct profile_filter *filter, struct error *error)
{
    AUTO_FREE uint8_t *marks = must_calloc(interner_count(&source->locations), 1);
    int status = mark_locations(source, &filter->focus, MARK_FOCUSED, marks, error);
    if (status == 0)
        status = mark_locations(source, &filter->ignore, MARK_IGNORED, marks, error);
    if (status < 0)
        return status;
    AUTO_FREE bool *stacks = must_calloc(interner_count(&source->stacks), sizeof(bool));
    for (uint32_t id = 0; id < interner_count(&source->stacks); id++)
        stacks[id] = wants_stack(source, filter, marks, id);
    AUTO_FREE bool *label_sets = must_calloc(interner_count(&source->label_sets), sizeof(bool));
    for (uint32_t id = 0; id < interner_count(&source->label_sets); id++)
        label_sets[id] = wants_labels(source, filter, id);

    CLEANUP(table_deinit) struct table idle = {0};
    if (filter->hide_idle)
        idle_threads_find(source, &idle);

    CLEANUP(copier_deinit) struct profile_copier copier;
    copier_init(&copier, result, source);
    copy_header(&copier);
    if ((filter->from || filter->to) && values_have_time(source))
        narrow_header(result, source, filter);
    AUTO_FREE int64_t *values = must_calloc(source->sample_types.count, sizeof(*values));
    for (uint32_t id = 0; id < profile_sample_count(source); id++) {
        struct profile_sample sample = *profile_sample(source, id);
        int64_t time = sample.time;
        memcpy(values, profile_values(source, id), source->sample_types.count * sizeof(*values));
        if (!stacks[sample.stack] || !label_sets[sample.labels] ||
            (idle.count && table_find(&idle, idle_thread_key(source, id))) ||
            !cut_to_range(source, filter, id, &time, values))
            continue;
        sample.stack =
            (filter->drop_kernel_frames ? copy_user_stack : copy_stack)(&copier, sample.stack);
        sample.labels = copy_labels(&copier, sample.labels);
        sample.time = filter->drop_time ? 0 : time;
        profile_add_sample(result, sample, values);
    }
    return 0;
}
