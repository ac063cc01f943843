/* Hands a profile to the view that each output asks for. */
#include <errno.h>
#include <sys/ioctl.h>
#include <sys/param.h>

#include "cli/commands.h"
#include "compare/show.h"
#include "profile/formats/pprof.h"
#include "profile/group.h"
#include "profile/labels.h"
#include "profile/merge.h"
#include "profile/values.h"
#include "sinks/file/output_file.h"
#include "sinks/file/outputs.h"
#include "views/folded.h"
#include "views/frames.h"
#include "views/graph/dot.h"
#include "views/graph/graphviz.h"
#include "views/html/html.h"
#include "views/llvm_sample.h"
#include "views/svg.h"
#include "views/tables/json_tables.h"
#include "views/text/report.h"
#include "views/trace.h"

enum {
    NARROWEST_PAGE = 60,
    USUAL_PAGE = 80,
};

struct job {
    const struct outputs *outputs;
    const char *path;
    enum output_format format;
    const struct profile *profile;
    const struct profile *base;
};

static int write_pprof(const struct job *job, FILE *stream)
{
    const char *extension = strrchr(job->path, '.');
    struct pprof_write_options options = {
        .timestamps = job->outputs->timestamps,
        .gzip = !extension || strcmp(extension, ".pb") != 0,
    };
    if (!job->base)
        return pprof_write(job->profile, &options, stream);
    CLEANUP(profile_deinit) struct profile difference;
    profile_init(&difference);
    profile_subtract(&difference, job->profile, job->base);
    return pprof_write(&difference, &options, stream);
}

/* 0 for a file or a pipe, where whole names are worth more. */
static unsigned page_width(const struct job *job, FILE *stream)
{
    struct winsize size;
    bool is_terminal = ioctl(fileno(stream), TIOCGWINSZ, &size) == 0;
    unsigned width = is_terminal ? size.ws_col ?: USUAL_PAGE : 0;
    const char *columns = getenv("COLUMNS");
    if (columns && output_file_is_stdout(job->path))
        option_set_count(&width, columns, NULL);
    return width ? MAX(width, NARROWEST_PAGE) : 0;
}

static bool wants_color(FILE *stream)
{
    const char *no_color = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    return isatty(fileno(stream)) && !(no_color && *no_color) &&
           !(terminal && strcmp(terminal, "dumb") == 0);
}

static struct table_choice tables_of(const struct outputs *outputs)
{
    struct table_choice choice = outputs->tables;
    choice.group_keys = (const char *const *)outputs->group_by.items;
    choice.group_key_count = outputs->group_by.count;
    return choice;
}

static bool has_tables(const struct job *job)
{
    return job->format == OUTPUT_TEXT || job->format == OUTPUT_JSON;
}

static bool shows_comparison(const struct outputs *outputs)
{
    return outputs->comparison && !outputs->list && !outputs->disassemble &&
           !outputs->tables.callers && !outputs->tables.has_tree;
}

static int write_text(const struct job *job, const struct view *view, FILE *stream)
{
    CLEANUP(sources_destroy)
    struct sources *sources = sources_create(view->profile, &job->outputs->sources);
    struct text_options options = {
        .tables = tables_of(job->outputs),
        .list = job->outputs->list,
        .disassemble = job->outputs->disassemble,
        .width = page_width(job, stream),
        .color = wants_color(stream),
        .sources = sources,
    };
    if (shows_comparison(job->outputs))
        return comparison_write_text(job->outputs->comparison, &options, stream);
    return text_write(view, &options, stream);
}

static int write_llvm_sample(const struct job *job, const struct view *view, FILE *stream)
{
    CLEANUP(sources_destroy)
    struct sources *sources = sources_create(view->profile, &job->outputs->sources);
    return llvm_sample_write(view, sources, stream);
}

static int write_html(const struct job *job, FILE *stream)
{
    CLEANUP(sources_destroy)
    struct sources *sources = sources_create(job->profile, &job->outputs->sources);
    return html_write(job->profile, job->base, &(struct html_options){.sources = sources}, stream);
}

static int write_view(const struct job *job, FILE *stream)
{
    struct view view = view_of(job->profile);
    view.grain = job->outputs->grain;
    /* flamegraph.pl and LLVM call the numbers samples. Waits differ in length, so they give their
     * time. */
    if ((job->format == OUTPUT_FOLDED || job->format == OUTPUT_LLVM_SAMPLE) &&
        !job->outputs->sample_type && strcmp(values_type(job->profile, view.column), "cpu") == 0)
        values_find_column(job->profile, "samples", &view.column, NULL);

    CLEANUP(profile_deinit) struct profile pair;
    profile_init(&pair);
    if (job->base) {
        profile_pair(&pair, job->profile, job->base);
        view.profile = &pair;
        view.has_base = true;
        view.base_column = job->profile->sample_types.count + view.column;
    }
    struct table_choice tables = tables_of(job->outputs);
    switch (job->format) {
    case OUTPUT_TEXT:
        return write_text(job, &view, stream);
    case OUTPUT_JSON:
        if (shows_comparison(job->outputs))
            return comparison_write_json(job->outputs->comparison, tables.rows, stream);
        return json_tables_write(&view, &tables, stream);
    case OUTPUT_SVG:
        return svg_write(&view, stream);
    case OUTPUT_TRACE:
        return trace_write(&view, stream);
    case OUTPUT_LLVM_SAMPLE:
        return write_llvm_sample(job, &view, stream);
    case OUTPUT_DOT:
        return dot_write(&view, tables.rows, stream);
    case OUTPUT_GRAPH:
        return graphviz_write(&view, tables.rows, stream);
    default:
        return folded_write(&view, stream);
    }
}

static int write_format(FILE *stream, const void *context)
{
    const struct job *job = context;
    switch (job->format) {
    case OUTPUT_PPROF:
        return write_pprof(job, stream);
    case OUTPUT_HTML:
        return write_html(job, stream);
    default:
        return write_view(job, stream);
    }
}

/* Returns the profile itself, or `grouped`. */
static const struct profile *group(const struct job *job, const struct profile *profile,
                                   struct profile *grouped)
{
    const struct outputs *outputs = job->outputs;
    const char *const *keys = (const char *const *)outputs->group_by.items;
    size_t count = outputs->group_by.count;
    /* These formats have no labels, so processes could not be told apart otherwise. */
    if (!outputs->has_group_by && (job->format == OUTPUT_FOLDED || job->format == OUTPUT_SVG) &&
        labels_span_processes(job->profile) && !profile_is_grouped_by_process(job->profile)) {
        static const char *const by_process[] = {LABEL_PROCESS};
        static const char *const by_service[] = {LABEL_SERVICE};
        /* Scripts read folded stacks, and expect the name that perf gives. */
        keys = job->format == OUTPUT_SVG ? by_service : by_process;
        count = 1;
    }
    /* Tables have one of their own for the groups. */
    if (!count || (has_tables(job) && !outputs->tables.has_tree))
        return profile;
    profile_init(grouped);
    profile_group(grouped, profile, keys, count);
    return grouped;
}

static bool has_function(const struct profile *profile, enum view_grain grain, const char *text)
{
    CLEANUP(pattern_deinit) struct pattern pattern;
    pattern_init(&pattern, text, NULL);
    CLEANUP(frames_deinit) struct frames frames;
    frames_init_for_view(&frames, &(struct view){profile, .grain = grain});
    for (uint32_t function = 0; function < frames_function_count(&frames); function++)
        if (frames_match(&frames, function, &pattern))
            return true;
    return false;
}

static int check_pattern(const struct job *job, const char *option, const char *pattern,
                         struct error *error)
{
    enum view_grain grain = job->outputs->grain;
    if (!pattern || has_function(job->profile, grain, pattern) ||
        (job->base && has_function(job->base, grain, pattern)))
        return 0;
    return error_set(error, -ENOENT, "%s '%s' matches no %s that has samples", option, pattern,
                     view_grain_name(grain));
}

static int check_contents(const struct job *job, struct error *error)
{
    if (job->format == OUTPUT_TRACE && profile_sample_count(job->profile) &&
        !values_have_time(job->profile))
        return error_set(error, -ENODATA,
                         "cannot write the trace %s: the samples have no time; record with "
                         "--timestamps",
                         job->path);
    if (job->format == OUTPUT_LLVM_SAMPLE && job->base)
        return error_set(error, -EINVAL, "a sample profile for LLVM cannot show a comparison");
    if (job->format == OUTPUT_LLVM_SAMPLE && !llvm_sample_has_lines(job->profile))
        return error_set(error, -ENODATA,
                         "cannot write a sample profile for LLVM: no sample has line numbers; "
                         "build with -gline-tables-only -fdebug-info-for-profiling");
    if (!has_tables(job))
        return 0;
    return check_pattern(job, "--list", job->outputs->list, error)
               ?: check_pattern(job, "--disasm", job->outputs->disassemble, error) ?: check_pattern(job, "--callers", job->outputs->tables.callers, error);
}

static int write_output(struct job job, struct error *error)
{
    int result = check_contents(&job, error);
    if (result < 0)
        return result;
    CLEANUP(profile_deinit) struct profile grouped = {0};
    CLEANUP(profile_deinit) struct profile grouped_base = {0};
    job.base = job.base ? group(&job, job.base, &grouped_base) : NULL;
    job.profile = group(&job, job.profile, &grouped);
    result = output_file_write(job.path, write_format, &job, error);
    /* `| head` has seen all that it wants. */
    return result == -EPIPE && output_file_is_stdout(job.path) && job.format != OUTPUT_PPROF
               ? 0
               : result;
}

int outputs_write(const struct outputs *outputs, const struct profile *profile,
                  const struct profile *base)
{
    int status = 0;
    vector_for_each(path, &outputs->paths) {
        struct error error;
        struct job job = {outputs, *path, outputs_format(outputs, *path), profile, base};
        if (write_output(job, &error) < 0) {
            log_error("%s", error.message);
            status = EXIT_FAILED;
        }
    }
    return status;
}
