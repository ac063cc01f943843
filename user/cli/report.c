/* bpfprof report: reads, merges and filters stored profiles, and hands them to the outputs. */
#include <errno.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "cli/commands.h"
#include "history/history.h"
#include "profile/filter.h"
#include "profile/formats/load.h"
#include "profile/labels.h"
#include "profile/merge.h"
#include "profile/moment.h"
#include "sinks/file/outputs.h"
#include "views/amount.h"

/* A longer history is thinned to fit. */
#define HISTORY_MEMORY ((size_t)256 << 20)

struct report {
    text_vector inputs;
    text_vector bases;
    struct profile_filter filter;
    struct moment from;
    struct moment to;
    struct outputs outputs;
    int64_t now;
};

static void report_deinit(struct report *report)
{
    vector_deinit(&report->inputs);
    vector_deinit(&report->bases);
    profile_filter_deinit(&report->filter);
    outputs_deinit(&report->outputs);
}

static int append_pattern(void *field, const char *argument, struct error *error)
{
    const char *pattern;
    int result = option_set_pattern(&pattern, argument, error);
    return result < 0 ? result : option_append_text(field, pattern, error);
}

static int append_label(void *field, const char *argument, struct error *error)
{
    if (*argument == '=' || !strchr(argument, '='))
        return error_set(error, -EINVAL, "expected KEY=VALUE, such as process=nginx or wait=lock");
    return option_append_text(field, argument, error);
}

static int set_moment(void *field, const char *argument, struct error *error)
{
    return moment_parse(argument, field, error);
}

static const struct option_spec specs[] = {
    {"base", 0, "FILE", "show the change from FILE; may be repeated", option_append_text,
     offsetof(struct report, bases)},
    {"sample-type", 0, "NAME", "the value to show, such as samples, alloc_space or delay",
     option_set_text, offsetof(struct report, outputs.sample_type)},
    {"focus", 0, "REGEX", "keep only stacks with a matching function", append_pattern,
     offsetof(struct report, filter.focus)},
    {"ignore", 0, "REGEX", "drop stacks with a matching function", append_pattern,
     offsetof(struct report, filter.ignore)},
    {"label", 0, "KEY=VALUE", "keep only samples with this label; may be repeated", append_label,
     offsetof(struct report, filter.labels)},
    {"from", 0, "TIME", "start at 5s into the profile, at -10m from now, or at an RFC 3339 date",
     set_moment, offsetof(struct report, from)},
    {"to", 0, "TIME", "end there", set_moment, offsetof(struct report, to)},
    {0},
};

static int parse(struct report *report, int argc, char **argv)
{
    const struct option_group groups[] = {
        {"What to show", specs, report},
        outputs_option_group(&report->outputs),
        {0},
    };
    const struct command_line line = {
        .command = "report",
        .synopsis = "[OPTION...] FILE...",
        .description = "Shows, merges, compares or converts pprof files and folded stacks. With no "
                       "-o it\nprints text. A FILE may be '-', or a history directory of 'bpfprof "
                       "serve'.",
        .examples = "Examples:\n"
                    "  bpfprof report cpu.pb.gz --list parse_header\n"
                    "  bpfprof report cpu.pb.gz --label process=nginx -o nginx.html\n"
                    "  bpfprof report after.pb.gz --base before.pb.gz\n"
                    "  bpfprof report heap.pb.gz --sample-type alloc_space",
        .groups = groups,
        .operands = OPERANDS_ANYWHERE,
    };
    int first;
    int status = options_parse(&line, argc, argv, &first);
    if (status != OPTIONS_PARSED)
        return status;
    vector_append(&report->inputs, argv + first, argc - first);
    if (!report->inputs.count)
        return usage_error("report", "name a profile to read, such as cpu.pb.gz");
    vector_for_each(path, &report->outputs.paths)
        if (report->bases.count && outputs_format(&report->outputs, *path) == OUTPUT_TRACE)
            return usage_error("report", "a trace cannot show --base; use text, html or svg");
    return OPTIONS_PARSED;
}

static bool has_range(const struct report *report)
{
    return report->from.kind != MOMENT_UNSET || report->to.kind != MOMENT_UNSET;
}

static bool is_history(const char *path)
{
    struct stat status;
    return strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static int load_history(const struct report *report, const char *path, struct profile *profile,
                        struct error *error)
{
    CLEANUP(history_deinit) struct history history;
    struct error cause;
    int result = history_init_from_path(&history, path, &cause);
    int64_t start = history_span(&history).start;
    struct stretch range = {moment_resolve(report->from, start, report->now),
                            moment_resolve(report->to, start, report->now)};
    const struct sum_options options = {HISTORY_MEMORY,
                                        .keeps_time = outputs_need_time(&report->outputs)};
    if (result == 0)
        result = history_load(&history, range, &options, profile, &cause);
    return result < 0 ? error_set(error, result, "%s: %s", path, cause.message) : 0;
}

static int load_input(const struct report *report, const char *path, struct profile *profile,
                      struct error *error)
{
    if (is_history(path))
        return load_history(report, path, profile, error);
    int result = profile_load(path, profile, error);
    if (result == 0 && has_range(report) && profile_sample_count(profile) &&
        !values_have_time(profile))
        return error_set(error, -ENODATA,
                         "%s: its samples have no time for --from and --to to go by; record with "
                         "--timestamps",
                         path);
    return result;
}

static int load_all(const struct report *report, const text_vector *paths, struct profile *sum,
                    struct error *error)
{
    int result = load_input(report, paths->items[0], sum, error);
    for (size_t i = 1; i < paths->count && result == 0; i++) {
        CLEANUP(profile_deinit) struct profile addend;
        profile_init(&addend);
        struct error cause;
        result = load_input(report, paths->items[i], &addend, error);
        if (result == 0 && (result = profile_merge(sum, &addend, &cause)) < 0)
            error_describe(error, "cannot merge %s with %s: %s", paths->items[i],
                           i == 1 ? paths->items[0] : "the files before it", cause.message);
    }
    return result;
}

static int choose_sample_type(const struct report *report, struct profile *profile,
                              struct error *error)
{
    if (!report->outputs.sample_type)
        return 0;
    size_t column;
    int result = values_find_column(profile, report->outputs.sample_type, &column, error);
    if (result == 0)
        profile->default_sample_type = profile->sample_types.items[column].type;
    return result;
}

static void explain_nothing_left(const struct report *report, const struct profile *whole)
{
    vector_for_each(condition, &report->filter.labels) {
        AUTO_FREE char *key = must_format("%.*s", (int)strcspn(*condition, "="), *condition);
        if (!labels_have_key(whole, key)) {
            log_warning("no samples match: none has a label '%s'", key);
            return;
        }
    }
    int64_t start;
    int64_t end;
    profile_time_span(whole, &start, &end);
    if (has_range(report))
        log_warning("no samples match; the profile covers %s from %s",
                    amount_of_time(end - start).text, moment_format(start).text);
    else
        log_warning("no samples match the filters");
}

/* Shares are of what is left, so whoever is sent the result must learn how much that is. */
static void note_what_is_left(struct profile *kept, const struct profile *whole)
{
    size_t column = values_default_column(whole);
    struct unit unit = values_unit(whole, column);
    int64_t part = values_total(kept, column);
    int64_t total = values_total(whole, column);
    AUTO_FREE char *note = must_format("Filtered to %s of %s (%s)", amount_of(unit, part).text,
                                       amount_of(unit, total).text, amount_share(part, total).text);
    vector_push(&kept->comments, profile_add_string(kept, note));
}

static int apply_filters(const struct report *report, struct profile *profile, struct error *error)
{
    struct profile_filter filter = report->filter;
    if (!filter.focus.count && !filter.ignore.count && !filter.labels.count && !has_range(report))
        return 0;
    int64_t start;
    int64_t end;
    profile_time_span(profile, &start, &end);
    filter.from = moment_resolve(report->from, start, report->now);
    filter.to = moment_resolve(report->to, start, report->now);

    CLEANUP(profile_deinit) struct profile whole = *profile;
    profile_init(profile);
    int result = profile_filter(profile, &whole, &filter, error);
    if (result < 0)
        return result;
    note_what_is_left(profile, &whole);
    if (!profile_sample_count(profile))
        explain_nothing_left(report, &whole);
    return 0;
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

static void anchor(struct moment *moment, int64_t start)
{
    if (start && moment->kind == MOMENT_AFTER_START)
        *moment = (struct moment){MOMENT_ABSOLUTE, moment_resolve(*moment, start, 0)};
}

/* With `stored_base`, a saved difference is split before it is filtered, and 1 is returned. */
static int prepare(const struct report *given, const text_vector *paths, struct profile *profile,
                   struct profile *stored_base, struct error *error)
{
    /* Cutting a history moves its start, so an offset would then mean a later time. */
    struct report anchored = *given;
    int64_t start = has_range(given) ? start_of_histories(paths) : 0;
    anchor(&anchored.from, start);
    anchor(&anchored.to, start);
    const struct report *report = &anchored;
    int result = load_all(report, paths, profile, error);
    if (result == 0)
        result = choose_sample_type(report, profile, error);
    /* A history is cut to the range as it is read. */
    struct report remaining = *report;
    bool is_cut = true;
    vector_for_each(path, paths)
        is_cut = is_cut && is_history(*path);
    if (is_cut)
        remaining.from = remaining.to = (struct moment){0};
    if (result < 0)
        return result;
    bool is_difference = stored_base && profile_take_base(profile, stored_base);
    result = apply_filters(&remaining, profile, error);
    if (result == 0 && is_difference)
        result = apply_filters(&remaining, stored_base, error);
    return result < 0 ? result : is_difference;
}

static int run(const struct report *report)
{
    CLEANUP(profile_deinit) struct profile profile;
    CLEANUP(profile_deinit) struct profile base;
    profile_init(&profile);
    profile_init(&base);
    struct error error;
    bool has_base = report->bases.count;
    int result = prepare(report, &report->inputs, &profile, has_base ? NULL : &base, &error);
    if (result < 0 || (has_base && prepare(report, &report->bases, &base, NULL, &error) < 0)) {
        log_error("%s", error.message);
        return EXIT_FAILED;
    }
    if (has_base && profile_align(&profile, &base, &error) < 0) {
        log_error("cannot compare %s with %s: %s", report->inputs.items[0], report->bases.items[0],
                  error.message);
        return EXIT_FAILED;
    }
    has_base = has_base || result > 0;
    vector_for_each(key, &report->outputs.group_by)
        if (profile_sample_count(&profile) && !labels_have_key(&profile, *key))
            log_warning("no sample has a label '%s' to group by", *key);
    return outputs_write(&report->outputs, &profile, has_base ? &base : NULL);
}

static bool is_range_backwards(const struct report *report)
{
    /* An offset can be compared with a date only once the profile has been read. */
    return report->from.kind != MOMENT_UNSET && report->to.kind != MOMENT_UNSET &&
           (report->from.kind == MOMENT_AFTER_START) == (report->to.kind == MOMENT_AFTER_START) &&
           moment_resolve(report->from, 1, report->now) >=
               moment_resolve(report->to, 1, report->now);
}

int report_command(int argc, char **argv)
{
    CLEANUP(report_deinit) struct report report = {.now = clock_read(CLOCK_REALTIME)};
    outputs_init_for_report(&report.outputs);
    int status = parse(&report, argc, argv);
    if (status != OPTIONS_PARSED)
        return status;
    if (is_range_backwards(&report))
        return usage_error("report", "--from must come before --to");
    status = outputs_check(&report.outputs, "report");
    return status ? status : run(&report);
}
