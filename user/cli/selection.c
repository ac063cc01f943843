#include "cli/selection.h"

#include <errno.h>

#include "base/clock.h"
#include "base/text.h"
#include "profile/labels.h"
#include "profile/values.h"
#include "views/amount.h"

enum {
    MOST_VALUES_LISTED = 20
};

void selection_init(struct selection *selection)
{
    *selection = (struct selection){.now = clock_read(CLOCK_REALTIME)};
}

void selection_deinit(struct selection *selection)
{
    profile_filter_deinit(&selection->filter);
}

static int append_pattern(void *field, const char *argument, struct error *error)
{
    const char *pattern;
    int result = option_set_pattern(&pattern, argument, error);
    return result < 0 ? result : option_append_text(field, pattern, error);
}

static int append_label(void *field, const char *argument, struct error *error)
{
    if (*argument == '=' || starts_with(argument, "!=") || !strchr(argument, '='))
        return error_set(error, -EINVAL,
                         "expected KEY=VALUE or KEY!=VALUE, such as process=nginx or wait!=sleep");
    return option_append_text(field, argument, error);
}

static int set_moment(void *field, const char *argument, struct error *error)
{
    return moment_parse(argument, field, error);
}

struct option_group selection_option_group(struct selection *selection)
{
    static const struct option_spec specs[] = {
        {"sample-type", 0, "NAME", "the value to show, such as samples, alloc_space or delay",
         option_set_text, offsetof(struct selection, sample_type)},
        {"focus", 0, "REGEX", "keep only stacks with a matching function", append_pattern,
         offsetof(struct selection, filter.focus)},
        {"ignore", 0, "REGEX", "drop stacks with a matching function", append_pattern,
         offsetof(struct selection, filter.ignore)},
        {"label", 0, "KEY=VALUE",
         "keep only samples with this label, or with KEY!=VALUE those without; may be repeated",
         append_label, offsetof(struct selection, filter.labels)},
        {"hide-idle", 0, NULL, HIDE_IDLE_HELP, option_set_flag,
         offsetof(struct selection, filter.hide_idle)},
        {"user-only", 0, NULL, "drop kernel frames: their time goes to the user code that called",
         option_set_flag, offsetof(struct selection, filter.drop_kernel_frames)},
        {"from", 0, "TIME",
         "start at 5s into the profile, at -10m from now, or at an RFC 3339 date", set_moment,
         offsetof(struct selection, from)},
        {"to", 0, "TIME", "end there", set_moment, offsetof(struct selection, to)},
        {0},
    };
    return (struct option_group){NULL, specs, selection};
}

static bool is_range_backwards(const struct selection *selection)
{
    /* An offset can be compared with a date only once the profile has been read. */
    return selection->from.kind != MOMENT_UNSET && selection->to.kind != MOMENT_UNSET &&
           (selection->from.kind == MOMENT_AFTER_START) ==
               (selection->to.kind == MOMENT_AFTER_START) &&
           moment_resolve(selection->from, 1, selection->now) >=
               moment_resolve(selection->to, 1, selection->now);
}

int selection_check(const struct selection *selection, const char *command)
{
    return is_range_backwards(selection) ? usage_error(command, "--from must come before --to") : 0;
}

bool selection_has_range(const struct selection *selection)
{
    return selection->from.kind != MOMENT_UNSET || selection->to.kind != MOMENT_UNSET;
}

int selection_choose_sample_type(const struct selection *selection, struct profile *profile,
                                 struct error *error)
{
    if (!selection->sample_type)
        return 0;
    size_t column;
    int result = values_find_column(profile, selection->sample_type, &column, error);
    if (result == 0)
        profile->default_sample_type = profile->sample_types.items[column].type;
    return result;
}

/* Returns false, and says nothing, if some sample has the value. */
static bool explain_missing_value(const struct profile *profile, const char *key, const char *value)
{
    CLEANUP(interner_deinit) struct interner values = {0};
    for (uint32_t id = 0; id < profile_sample_count(profile); id++) {
        struct label_buffer buffer;
        const char *seen = label_value(profile, profile_sample(profile, id)->labels, key, &buffer);
        if (strcmp(seen ?: "", value) == 0)
            return false;
        if (seen)
            interner_add_text(&values, seen);
    }
    char list[768] = "";
    uint32_t count = interner_count(&values);
    for (size_t id = 0, used = 0; id < count && id < MOST_VALUES_LISTED && used < sizeof(list);
         id++)
        used += snprintf(list + used, sizeof(list) - used, "%s%s", id ? ", " : "",
                         (const char *)interner_data(&values, id));
    log_warning("no samples match: none has %s=%s; the values are %s%s", key, value, list,
                count > MOST_VALUES_LISTED ? " and more" : "");
    return true;
}

static void explain_nothing_left(const struct selection *selection, const struct profile *whole)
{
    vector_for_each(condition, &selection->filter.labels) {
        AUTO_FREE char *key = profile_filter_key(*condition);
        if (!labels_have_key(whole, key)) {
            log_warning("no samples match: none has a label '%s'", key);
            return;
        }
        const char *rest = *condition + strlen(key);
        if (*rest == '=' && explain_missing_value(whole, key, rest + 1))
            return;
    }
    int64_t start;
    int64_t end;
    profile_time_span(whole, &start, &end);
    if (selection_has_range(selection))
        log_warning("no samples match; the profile covers %s from %s",
                    amount_of_time(end - start).text, moment_format(start).text);
    else
        log_warning("no samples match the filters");
}

static void append_options(char **text, const char *option, const text_vector *arguments)
{
    vector_for_each(argument, arguments) {
        AUTO_FREE char *before = *text;
        *text = must_format("%s --%s %s", before, option, *argument);
    }
}

/* Shares are of what is left, so whoever is sent the result must learn how much that is. */
static void note_what_is_left(struct profile *kept, const struct profile *whole,
                              const struct profile_filter *filter)
{
    size_t column = values_default_column(whole);
    struct unit unit = values_unit(whole, column);
    int64_t part = values_total(kept, column);
    int64_t total = values_total(whole, column);
    AUTO_FREE char *note = must_format(
        "Filtered to %s of %s (%s) by%s%s", amount_of(unit, part).text, amount_of(unit, total).text,
        amount_share(part, total).text, filter->from || filter->to ? " time" : "",
        filter->hide_idle ? " --hide-idle" : "");
    append_options(&note, "focus", &filter->focus);
    append_options(&note, "ignore", &filter->ignore);
    append_options(&note, "label", &filter->labels);
    vector_push(&kept->comments, profile_add_string(kept, note));
}

int selection_filter(const struct selection *selection, struct profile *profile,
                     struct error *error)
{
    struct profile_filter filter = selection->filter;
    bool drops_samples = filter.focus.count || filter.ignore.count || filter.labels.count ||
                         filter.hide_idle || selection_has_range(selection);
    if (!drops_samples && !filter.drop_kernel_frames)
        return 0;
    int64_t start;
    int64_t end;
    profile_time_span(profile, &start, &end);
    filter.from = moment_resolve(selection->from, start, selection->now);
    filter.to = moment_resolve(selection->to, start, selection->now);

    CLEANUP(profile_deinit) struct profile whole = *profile;
    profile_init(profile);
    int result = profile_filter(profile, &whole, &filter, error);
    if (result < 0 || !drops_samples)
        return result;
    note_what_is_left(profile, &whole, &filter);
    if (!profile_sample_count(profile))
        explain_nothing_left(selection, &whole);
    return 0;
}
