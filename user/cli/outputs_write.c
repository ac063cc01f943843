/* Hands a profile to the view that each output asks for. */
#include <errno.h>

#include "cli/commands.h"
#include "cli/output_file.h"
#include "cli/outputs.h"
#include "profile/group.h"
#include "profile/labels.h"
#include "profile/pprof.h"
#include "profile/values.h"
#include "views/folded.h"

struct job {
    const struct outputs *outputs;
    const char *path;
    enum output_format format;
    const struct profile *profile;
    const struct profile *base;
};

/* flamegraph.pl calls the numbers samples, so a CPU profile gives its counts unless told not to. */
static size_t folded_column(const struct job *job)
{
    size_t column = values_default_column(job->profile);
    if (!job->outputs->sample_type && strcmp(values_type(job->profile, column), "cpu") == 0)
        values_find_column(job->profile, "samples", &column, NULL);
    return column;
}

static int write_pprof(const struct job *job, FILE *stream)
{
    const char *extension = strrchr(job->path, '.');
    struct pprof_write_options options = {
        .timestamps = job->outputs->timestamps,
        .gzip = !extension || strcmp(extension, ".pb") != 0,
    };
    return pprof_write(job->profile, &options, stream);
}

static int write_view(FILE *stream, const void *context)
{
    const struct job *job = context;
    switch (job->format) {
    case OUTPUT_PPROF:
        return write_pprof(job, stream);
    case OUTPUT_FOLDED:
        return folded_write(job->profile, folded_column(job), stream);
    default:
        return -ENOTSUP;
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
        keys = by_process;
        count = 1;
    }
    if (!profile || !count)
        return profile;
    profile_init(grouped);
    profile_group(grouped, profile, keys, count);
    return grouped;
}

static int write_output(struct job job, struct error *error)
{
    CLEANUP(profile_deinit) struct profile grouped = {0};
    CLEANUP(profile_deinit) struct profile grouped_base = {0};
    job.base = group(&job, job.base, &grouped_base);
    job.profile = group(&job, job.profile, &grouped);
    int result = output_file_write(job.path, write_view, &job, error);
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
