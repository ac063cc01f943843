/* `bpfprof symbolize`: names, lines and inlined frames for a profile that was written without. */
#include <inttypes.h>

#include "base/clock.h"
#include "cli/commands.h"
#include "cli/given_binaries.h"
#include "cli/naming.h"
#include "profile/formats/load.h"
#include "sinks/file/outputs.h"
#include "symbols/fill_names.h"

#define PROGRESS_DELAY SECOND
#define PROGRESS_INTERVAL (200 * MILLISECOND)

enum {
    MOST_FILES_SHOWN = 20
};

struct settings {
    struct naming_options naming;
    text_vector binaries;
    struct outputs outputs;
    bool is_quiet;
    int64_t next_progress;
    bool has_shown_progress;
};

static const struct option_spec own_specs[] = {
    {"quiet", 'q', NULL, "print no progress and no summary", option_set_flag,
     offsetof(struct settings, is_quiet)},
    {0},
};

static void show_progress(void *context, const char *activity, uint64_t done, uint64_t total)
{
    struct settings *settings = context;
    int64_t now = clock_read(CLOCK_MONOTONIC);
    if (now < settings->next_progress)
        return;
    settings->next_progress = now + PROGRESS_INTERVAL;
    settings->has_shown_progress = true;
    fprintf(stderr, "\r\033[K%.70s", activity);
    if (total)
        fprintf(stderr, ": %" PRIu64 "%%", done * 100 / total);
}

static void describe_file(const struct profile *profile, const struct filled_file *file)
{
    const char *path = profile_string(profile, file->path);
    const char *build_id = profile_string(profile, file->build_id);
    if (file->was_found && file->unnamed_count)
        log_info("%s: filled in %zu of %zu addresses; %zu still have no name%s", path,
                 file->gained_count, file->location_count, file->unnamed_count,
                 file->gained_count ? "" : " (its debug file is missing)");
    else if (file->was_found)
        log_info("%s: filled in %zu of %zu addresses", path, file->gained_count,
                 file->location_count);
    else if (build_id[0])
        log_info("%s: %zu addresses have no name; no file with build ID %s was found (see "
                 "--debug-dir and --debuginfod)",
                 path, file->unnamed_count, build_id);
    else
        log_info("%s: %zu addresses have no name, and there is no build ID to find them by", path,
                 file->unnamed_count);
}

static void summarize(const struct profile *profile, const filled_files *files)
{
    size_t notable = 0;
    vector_for_each(file, files)
        if ((file->gained_count || file->unnamed_count) && ++notable <= MOST_FILES_SHOWN)
            describe_file(profile, file);
    if (notable > MOST_FILES_SHOWN)
        log_info("and %zu more files", notable - MOST_FILES_SHOWN);
    if (!notable)
        log_info("every address had its name already, and no lines were found to add");
}

static int symbolize(struct settings *settings, const char *path)
{
    CLEANUP(profile_deinit) struct profile profile;
    CLEANUP(profile_deinit) struct profile named;
    profile_init(&profile);
    profile_init(&named);
    struct error error;
    if (profile_load(path, &profile, &error) < 0) {
        log_error("%s", error.message);
        return EXIT_FAILED;
    }
    if (!settings->is_quiet && isatty(STDERR_FILENO)) {
        settings->naming.progress = show_progress;
        settings->naming.progress_context = settings;
        settings->next_progress = clock_read(CLOCK_MONOTONIC) + PROGRESS_DELAY;
    }
    AUTO_VECTOR filled_files files = {0};
    given_binaries_fill_names(&settings->binaries, &profile, settings->naming, &named, &files);
    if (settings->has_shown_progress)
        fputs("\r\033[K", stderr);
    if (!settings->is_quiet)
        summarize(&profile, &files);
    /* Whatever times the profile came with, it keeps. */
    settings->outputs.timestamps = true;
    return outputs_write(&settings->outputs, &named, NULL);
}

static int run(struct settings *settings, int argc, char **argv)
{
    const struct option_group groups[] = {
        naming_option_group(&settings->naming),
        given_binaries_option_group(&settings->binaries),
        outputs_option_group(&settings->outputs),
        {NULL, own_specs, settings},
        {0},
    };
    const struct command_line line = {
        .command = "symbolize",
        .synopsis = "FILE -o FILE [OPTION...]",
        .description = "Fills in names, lines and inlined frames in a pprof file, from binaries "
                       "and debug files\nthat it finds by build ID. It needs no privileges.",
        .examples = "  bpfprof symbolize cpu.pb.gz -o named.pb.gz --debug-dir ./debug\n"
                    "  bpfprof symbolize cpu.pb.gz -o cpu.html --debuginfod\n",
        .groups = groups,
        .operands = OPERANDS_ANYWHERE,
    };
    int first;
    int status = options_parse(&line, argc, argv, &first);
    if (status != OPTIONS_PARSED)
        return status;
    if (argc - first != 1)
        return usage_error("symbolize", "give exactly one profile to read");
    if (!settings->outputs.paths.count)
        return usage_error("symbolize", "say where to write the result, with -o FILE");
    status = outputs_check(&settings->outputs, "symbolize");
    return status ? status : symbolize(settings, argv[first]);
}

int symbolize_command(int argc, char **argv)
{
    struct settings settings = {0};
    outputs_init_for_recording(&settings.outputs);
    int status = run(&settings, argc, argv);
    outputs_deinit(&settings.outputs);
    vector_deinit(&settings.binaries);
    naming_options_deinit(&settings.naming);
    return status;
}
