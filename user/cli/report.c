/* bpfprof report: reads, merges and filters stored profiles, and hands them to the outputs. */
#include "cli/commands.h"
#include "cli/given_binaries.h"
#include "cli/inputs.h"
#include "compare/unnamed.h"
#include "profile/labels.h"
#include "profile/merge.h"
#include "sinks/file/outputs.h"
#include "sinks/push/push_sink.h"

struct report {
    text_vector inputs;
    text_vector bases;
    bool is_exact;
    text_vector binaries;
    struct selection selection;
    struct outputs outputs;
    struct push_options push;
};

static void report_deinit(struct report *report)
{
    vector_deinit(&report->inputs);
    vector_deinit(&report->bases);
    vector_deinit(&report->binaries);
    selection_deinit(&report->selection);
    outputs_deinit(&report->outputs);
    push_options_deinit(&report->push);
}

static const struct option_spec specs[] = {
    {"base", 0, "FILE", "show the change from FILE; may be repeated", option_append_text,
     offsetof(struct report, bases)},
    {"exact", 0, NULL, "read every interval of a long history, not its summaries", option_set_flag,
     offsetof(struct report, is_exact)},
    {0},
};

static int parse(struct report *report, int argc, char **argv)
{
    const struct option_group groups[] = {
        {"What to show", specs, report},
        given_binaries_option_group(&report->binaries),
        selection_option_group(&report->selection),
        outputs_option_group(&report->outputs),
        push_option_group(&report->push),
        {0},
    };
    const struct command_line line = {
        .command = "report",
        .synopsis = "[OPTION...] FILE...",
        .description =
            "Shows, merges, compares or converts pprof files, 'perf script' text and folded\n"
            "stacks. With no -o it prints text. A FILE may be '-', or a history directory "
            "of\n'bpfprof serve'.",
        .examples = "Examples:\n"
                    "  bpfprof report cpu.pb.gz --list parse_header\n"
                    "  bpfprof report cpu.pb.gz --callers memcpy\n"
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

/* Summaries have no times. A page can do without, but these cannot. */
static bool needs_intervals(const struct report *report)
{
    bool is_needed = report->is_exact || report->outputs.timestamps;
    vector_for_each(path, &report->outputs.paths)
        is_needed |= outputs_format(&report->outputs, *path) == OUTPUT_TRACE;
    return is_needed;
}

static int run(const struct report *report)
{
    struct push_sink push = {0};
    if (report->push.url_text && push_sink_start(&push, &report->push, NULL))
        return EXIT_FAILED;
    CLEANUP(profile_deinit) struct profile profile;
    CLEANUP(profile_deinit) struct profile base;
    profile_init(&profile);
    profile_init(&base);
    const struct input_options input = {report->selection, outputs_need_time(&report->outputs),
                                        needs_intervals(report), report->binaries};
    struct error error;
    bool has_base = report->bases.count;
    int result = inputs_load(&input, &report->inputs, &profile, has_base ? NULL : &base, &error);
    if (result < 0 || (has_base && inputs_load(&input, &report->bases, &base, NULL, &error) < 0)) {
        log_error("%s", error.message);
        return EXIT_FAILED;
    }
    if (has_base && profile_align(&profile, &base, &error) < 0) {
        log_error("cannot compare %s with %s: %s", report->inputs.items[0], report->bases.items[0],
                  error.message);
        return EXIT_FAILED;
    }
    if (!report->binaries.count && interner_count(&profile.locations) &&
        !interner_count(&profile.functions))
        log_info("the profile has addresses but no names; give its program with --binary FILE");
    if (report->bases.count > 1)
        log_warning("the %zu bases are added up; to compare means, use 'bpfprof diff' with a "
                    "directory of runs",
                    report->bases.count);
    if (has_base)
        unnamed_merge_across_builds((struct profile *[]){&base, &profile}, 2);
    has_base = has_base || result > 0;
    vector_for_each(key, &report->outputs.group_by)
        if (profile_sample_count(&profile) && !labels_have_key(&profile, *key) &&
            strcmp(*key, LABEL_SERVICE) != 0)
            log_warning("no sample has a label '%s' to group by", *key);
    if (push.pid && has_base)
        return usage_error("report", "a store cannot take a difference; push each profile");
    if (push.pid)
        push_sink_send(&push, &profile);
    int status = outputs_write(&report->outputs, &profile, has_base ? &base : NULL);
    return push_sink_finish(&push) ?: status;
}

int report_command(int argc, char **argv)
{
    CLEANUP(report_deinit) struct report report = {0};
    selection_init(&report.selection);
    outputs_init_for_report(&report.outputs);
    int status = parse(&report, argc, argv);
    if (status != OPTIONS_PARSED)
        return status;
    report.outputs.sample_type = report.selection.sample_type;
    status =
        selection_check(&report.selection, "report") ?: push_options_check(&report.push, "report");
    /* Pushing takes the place of the text that is printed with no -o. */
    if (!status && (report.outputs.paths.count || !report.push.url_text))
        status = outputs_check(&report.outputs, "report");
    return status ? status : run(&report);
}
