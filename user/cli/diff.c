/* bpfprof diff: whether runs after a change cost more than runs before it, and where. */
#include <dirent.h>
#include <errno.h>
#include <math.h>
#include <sys/stat.h>

#include "cli/commands.h"
#include "cli/inputs.h"
#include "compare/show.h"
#include "compare/unnamed.h"
#include "profile/group.h"
#include "sinks/file/outputs.h"

struct diff {
    const char *paths[SIDE_COUNT];
    struct input_options input;
    struct outputs outputs;
    bool normalizes;
    struct comparison_report report;
};

static void diff_deinit(struct diff *diff)
{
    selection_deinit(&diff->input.selection);
    outputs_deinit(&diff->outputs);
}

static int set_limit(void *field, const char *argument, struct error *error)
{
    struct comparison_report *report = field;
    size_t length = strspn(argument, "0123456789.");
    char *end;
    report->limit = strtod(argument, &end) / 100;
    report->has_limit = true;
    /* A bare 0.05 might be meant as 5%. */
    bool is_clear = strcmp(end, "%") == 0 || (!*end && (report->limit >= 0.01 || !report->limit));
    if (!length || end != argument + length || !is_clear || !isfinite(report->limit))
        return error_set(error, -EINVAL, "expected a percentage, such as 5%% or 0.5%%");
    return 0;
}

static int set_order(void *field, const char *argument, struct error *error)
{
    struct diff *diff = field;
    if (strcmp(argument, "own") == 0)
        diff->report.order = ORDER_BY_OWN;
    else if (strcmp(argument, "total") == 0)
        diff->report.order = ORDER_BY_TOTAL;
    else
        return error_set(error, -EINVAL, "expected own or total");
    diff->outputs.tables.sorts_by_total = diff->report.order == ORDER_BY_TOTAL;
    return 0;
}

static const struct option_spec specs[] = {
    {"normalize", 0, NULL, "compare shares of each run's total, for runs that did unequal work",
     option_set_flag, offsetof(struct diff, normalizes)},
    {"fail-above", 0, "PERCENT",
     "exit with 3 if the total or a function rose by more than this share of the total, and by "
     "more than noise",
     set_limit, offsetof(struct diff, report)},
    {"sort", 0, "ORDER",
     "order functions by the change in their own or total cost, not with the likeliest cause first",
     set_order, 0},
    {0},
};

static int parse(struct diff *diff, int argc, char **argv)
{
    const struct option_group groups[] = {
        {"What to compare", specs, diff},
        selection_option_group(&diff->input.selection),
        outputs_option_group(&diff->outputs),
        {0},
    };
    const struct command_line line = {
        .command = "diff",
        .synopsis = "[OPTION...] BEFORE AFTER",
        .description = "Tells whether it got slower, and why. Each side is a profile, or a "
                       "directory with a\nprofile for each run. It compares means, and marks what "
                       "is within noise.",
        .examples = "Examples:\n"
                    "  bpfprof diff before.pb.gz after.pb.gz\n"
                    "  bpfprof diff runs/main runs/branch --fail-above 5%\n"
                    "  bpfprof diff monday.pb.gz friday.pb.gz --normalize -o diff.html",
        .groups = groups,
        .operands = OPERANDS_ANYWHERE,
    };
    int first;
    int status = options_parse(&line, argc, argv, &first);
    if (status != OPTIONS_PARSED)
        return status;
    if (argc - first != SIDE_COUNT)
        return usage_error("diff", "give BEFORE and AFTER; for several runs a side, give their "
                                   "directories");
    memcpy(diff->paths, argv + first, sizeof(diff->paths));
    vector_for_each(path, &diff->outputs.paths)
        if (outputs_format(&diff->outputs, *path) == OUTPUT_TRACE)
            return usage_error("diff", "a trace cannot show a difference; for the figures as "
                                       "JSON, add --format json");
    return OPTIONS_PARSED;
}

static int load_run(const struct diff *diff, enum side side, const char *path, struct runs *runs,
                    struct error *error)
{
    CLEANUP(profile_deinit) struct profile profile;
    CLEANUP(profile_deinit) struct profile stored_base;
    profile_init(&profile);
    profile_init(&stored_base);
    int result = inputs_load(&diff->input, &(text_vector){.items = &path, .count = 1}, &profile,
                             &stored_base, error);
    if (result > 0)
        return error_set(error, -EINVAL, "%s is a difference already; 'bpfprof report' shows it",
                         path);
    if (result == 0 && !profile_sample_count(&profile))
        log_warning("%s has no samples, and counts as a run that cost nothing", path);
    if (result == 0)
        runs_add(runs, side, path, &profile);
    return result;
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

static int load_entry(const struct diff *diff, enum side side, const char *name, struct runs *runs,
                      struct error *error)
{
    const char *directory = diff->paths[side];
    AUTO_FREE char *path =
        must_format("%s%s%s", directory, directory[strlen(directory) - 1] == '/' ? "" : "/", name);
    struct stat status = {0};
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        log_warning("skipping %s: it is not a file", path);
        return 0;
    }
    int result = load_run(diff, side, path, runs, error);
    /* A log may lie among the runs, but an empty or damaged file is a run that failed. */
    if (result != -ENOEXEC || !status.st_size)
        return result;
    log_warning("skipping %s", error->message);
    return 0;
}

static int load_side(const struct diff *diff, enum side side, struct runs *runs,
                     struct error *error)
{
    const char *path = diff->paths[side];
    AUTO_FREE struct dirent **entries = NULL;
    int count = strcmp(path, "-") == 0 || inputs_holds_history(path)
                    ? -1
                    : scandir(path, &entries, is_visible, versionsort);
    if (count < 0)
        return load_run(diff, side, path, runs, error);
    int result = 0;
    for (int i = 0; i < count; i++) {
        result = result ?: load_entry(diff, side, entries[i]->d_name, runs, error);
        free(entries[i]);
    }
    if (result == 0 && !runs->counts[side])
        return error_set(error, -ENODATA, "%s: the directory has no profiles", path);
    return result;
}

/* A benchmark that crashed at once must not pass for a fast one. */
static int check_sides_have_samples(const struct diff *diff, const struct runs *runs,
                                    struct error *error)
{
    bool has_samples[SIDE_COUNT] = {false};
    vector_for_each(run, &runs->items)
        has_samples[run->side] |= values_total(&run->profile, runs->column) != 0;
    for (enum side side = BEFORE; side < SIDE_COUNT; side++)
        if (!has_samples[side] && (diff->report.has_limit || diff->normalizes))
            return error_set(error, -ENODATA, "%s has no samples to compare", diff->paths[side]);
    return 0;
}

static int load_runs(const struct diff *diff, struct runs *runs, struct error *error)
{
    int result = load_side(diff, BEFORE, runs, error) ?: load_side(diff, AFTER, runs, error);
    result = result ?: runs_align(runs, error) ?: check_sides_have_samples(diff, runs, error);
    if (result < 0)
        return result;
    AUTO_VECTOR VECTOR(struct profile *) profiles = {0};
    vector_for_each(run, &runs->items)
        vector_push(&profiles, &run->profile);
    unnamed_merge_across_builds(profiles.items, profiles.count);
    if (diff->normalizes)
        runs_normalize(runs);
    return 0;
}

/* Each group becomes a frame, and so a row. */
static void group_runs(const struct outputs *outputs, struct runs *runs)
{
    vector_for_each(run, &runs->items) {
        CLEANUP(profile_deinit) struct profile whole = run->profile;
        profile_init(&run->profile);
        profile_group(&run->profile, &whole, (const char *const *)outputs->group_by.items,
                      outputs->group_by.count);
    }
}

static int judge(const struct comparison_report *report)
{
    const struct comparison *comparison = report->comparison;
    if (comparison_has_regression(comparison, report->limit)) {
        AUTO_FREE char *verdict = comparison_verdict(report);
        log_error("%s", verdict);
        return EXIT_SLOWER;
    }
    double noise = comparison->total.noise / fabs(comparison->total.before);
    if (noise > 2 * report->limit && !comparison->runs->is_normalized)
        log_warning("noise could hide a rise of %.1f%% in the total; use more runs, a quieter "
                    "host, or --normalize",
                    100 * noise);
    return 0;
}

static int run(struct diff *diff)
{
    CLEANUP(runs_deinit) struct runs runs = {0};
    struct error error;
    if (load_runs(diff, &runs, &error) < 0) {
        log_error("%s", error.message);
        return EXIT_FAILED;
    }
    CLEANUP(profile_deinit) struct profile before;
    CLEANUP(profile_deinit) struct profile after;
    profile_init(&before);
    profile_init(&after);
    runs_mean(&runs, BEFORE, &before);
    runs_mean(&runs, AFTER, &after);
    if (diff->outputs.group_by.count)
        group_runs(&diff->outputs, &runs);

    CLEANUP(comparison_deinit) struct comparison comparison;
    comparison_init(&comparison, &runs, (struct view){.grain = diff->outputs.grain});
    struct comparison_report report = diff->report;
    report.comparison = &comparison;
    struct outputs outputs = diff->outputs;
    outputs.comparison = &report;
    int status = outputs_write(&outputs, &after, &before);
    return (report.has_limit ? judge(&report) : 0) ?: status;
}

int diff_command(int argc, char **argv)
{
    CLEANUP(diff_deinit) struct diff diff = {0};
    selection_init(&diff.input.selection);
    outputs_init_for_report(&diff.outputs);
    int status = parse(&diff, argc, argv);
    if (status != OPTIONS_PARSED)
        return status;
    diff.outputs.sample_type = diff.input.selection.sample_type;
    diff.input.keeps_time = outputs_need_time(&diff.outputs);
    status = selection_check(&diff.input.selection, "diff") ?: outputs_check(&diff.outputs, "diff");
    return status ?: run(&diff);
}
