/* `bpfprof record`: samples until something ends the run, and writes the profile. */
#include <inttypes.h>

#include "base/clock.h"
#include "cli/commands.h"
#include "cli/naming.h"
#include "cli/progress.h"
#include "session/session.h"
#include "session/summary.h"
#include "sinks/file/output_file.h"
#include "views/amount.h"

enum {
    DEFAULT_RATE = 99
};

struct record {
    struct session_options session;
    struct outputs outputs;
    const char *stats_path;
    bool is_quiet;
    struct progress progress;
};

static void record_deinit(struct record *record)
{
    session_options_deinit(&record->session);
    outputs_deinit(&record->outputs);
}

static int parse(struct record *record, int argc, char **argv)
{
    static const struct option_spec specs[] = {
        {"duration", 'd', "DURATION",
         "how long: 500ms, 30s, 1m30s, 2h; without it, until Ctrl-C or until the targets exit",
         option_set_duration, offsetof(struct record, session.capture.duration)},
        {"as-root", 0, NULL, "under sudo, run the command as root and not as you", option_set_flag,
         offsetof(struct record, session.launch.as_root)},
        {"stats", 0, "FILE", "write the summary's figures as JSON", option_set_text,
         offsetof(struct record, stats_path)},
        {"quiet", 'q', NULL, "show no progress and no summary", option_set_flag,
         offsetof(struct record, is_quiet)},
        {0},
    };
    const struct command_line line = {
        .command = "record",
        .synopsis = "[OPTION...] [-p PID[,PID...] | -t TID[,TID...] | -a | -- COMMAND...]",
        .description =
            "Samples stacks, 99 times a second unless -F says otherwise, and writes a profile.\n"
            "The word 'record' can be left out.",
        .groups = (const struct option_group[]){target_option_group(&record->session),
                                                sampling_option_group(&record->session),
                                                {NULL, specs, record},
                                                outputs_option_group(&record->outputs),
                                                naming_option_group(&record->session.naming),
                                                {0}},
        .operands = OPERANDS_LAST,
    };
    int first_operand;
    int status = options_parse(&line, argc, argv, &first_operand);
    if (status != OPTIONS_PARSED)
        return status;
    if (first_operand < argc)
        record->session.launch.command = argv + first_operand;
    else if (strcmp(argv[argc - 1], "--") == 0)
        return usage_error("record", "no command follows '--'");
    return OPTIONS_PARSED;
}

static int check(struct record *record)
{
    int status = session_options_check(&record->session, "record");
    if (status || (status = outputs_check(&record->outputs, "record")))
        return status;
    struct error error;
    if (record->stats_path && output_file_check(record->stats_path, &error) < 0) {
        log_error("%s", error.message);
        return EXIT_FAILED;
    }
    record->session.capture.is_timed = outputs_need_time(&record->outputs);
    vector_for_each(path, &record->outputs.paths)
        record->session.launch.keeps_off_stdout |= output_file_is_stdout(*path);
    return 0;
}

static void show_progress(struct record *record, struct session *session)
{
    struct capture_stats stats = session_stats(session);
    int64_t limit = record->session.capture.duration;
    progress_show(&record->progress, "Recording: %.1fs%s%s, %" PRIu64 " samples. Ctrl-C ends it.",
                  (double)stats.duration / SECOND, limit ? " of " : "",
                  limit ? amount_of_time(limit).text : "", stats.samples);
}

static void sample(struct record *record, struct session *session, struct profile *profile)
{
    for (enum session_event event = SESSION_TIME; event != SESSION_OVER;) {
        bool shows_progress = record->progress.is_enabled;
        event = session_wait(
            session, shows_progress ? clock_read(CLOCK_MONOTONIC) + SECOND / 4 : FOREVER, -1);
        progress_begin_task(&record->progress);
        if (event == SESSION_HEAVY)
            session_collect(session, profile);
        if (event == SESSION_TIME && shows_progress)
            show_progress(record, session);
    }
    progress_clear(&record->progress);
    session_stop(session);
    session_collect(session, profile);
    progress_clear(&record->progress);
}

static int write_results(struct record *record, struct session *session, struct profile *profile)
{
    struct summary summary = {.options = &record->session.capture,
                              .stats = session_stats(session),
                              .advice = session_advice(session)};
    summary_add_comments(&summary.stats, profile);
    int status = outputs_write(&record->outputs, profile, NULL);
    summary_measure_cost(&summary);
    struct error error;
    if (record->stats_path &&
        output_file_write(record->stats_path, summary_write_json, &summary, &error) < 0) {
        log_error("%s", error.message);
        status = EXIT_FAILED;
    }
    if (!record->is_quiet)
        summary_print(&summary, profile, status ? NULL : &record->outputs);
    return status;
}

int record_command(int argc, char **argv)
{
    CLEANUP(record_deinit) struct record record = {0};
    session_options_init(&record.session, DEFAULT_RATE);
    outputs_init_for_recording(&record.outputs);
    int status = parse(&record, argc, argv);
    if (status != OPTIONS_PARSED || (status = check(&record)))
        return status;
    if (record.is_quiet && !log_shows(LOG_LEVEL_DEBUG))
        log_set_level(LOG_LEVEL_WARNING);
    progress_init(&record.progress, record.is_quiet);
    record.session.naming.progress = progress_of_task;
    record.session.naming.progress_context = &record.progress;

    struct session *session;
    struct error error;
    if (session_start(&record.session, &session, &error) < 0) {
        log_error("%s", error.message);
        return EXIT_FAILED;
    }
    CLEANUP(profile_deinit) struct profile profile;
    session_init_profile(session, &profile);
    sample(&record, session, &profile);
    status = write_results(&record, session, &profile);
    int command_status = session_finish(session);
    return status ? status : command_status;
}
