/* `bpfprof record`: samples until something ends the run, and writes the profile. */
#include "cli/commands.h"
#include "cli/naming.h"
#include "session/feed.h"
#include "sinks/file/file_sink.h"
#include "sinks/file/output_file.h"
#include "sinks/push/push_sink.h"

struct record {
    struct session_options session;
    struct file_sink files;
    struct push_options push;
};

static void record_deinit(struct record *record)
{
    session_options_deinit(&record->session);
    outputs_deinit(&record->files.outputs);
    push_options_deinit(&record->push);
}

static int parse(struct record *record, int argc, char **argv)
{
    static const struct option_spec specs[] = {
        {"duration", 'd', "DURATION",
         "how long: 500ms, 30s, 1m30s, 2h; without it, until Ctrl-C or until the targets exit",
         option_set_duration, offsetof(struct record, session.capture.duration)},
        {"as-root", 0, NULL, "under sudo, run the command as root and not as you", option_set_flag,
         offsetof(struct record, session.launch.as_root)},
        {"hide-idle", 0, NULL, HIDE_IDLE_HELP, option_set_flag,
         offsetof(struct record, files.selection.filter.hide_idle)},
        {"stats", 0, "FILE", "write the summary's figures as JSON", option_set_text,
         offsetof(struct record, files.stats_path)},
        {"quiet", 'q', NULL, "show no progress and no summary", option_set_flag,
         offsetof(struct record, files.is_quiet)},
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
                                                outputs_option_group(&record->files.outputs),
                                                naming_option_group(&record->session.naming),
                                                push_option_group(&record->push),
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
    int status = push_options_check(&record->push, "record")
                     ?: session_options_check(&record->session, "record");
    if (status || (status = outputs_check(&record->files.outputs, "record")))
        return status;
    struct error error;
    if (record->files.stats_path && output_file_check(record->files.stats_path, &error) < 0) {
        log_error("%s", error.message);
        return EXIT_FAILED;
    }
    record->session.observes_runtimes = true;
    record->session.capture.is_timed = outputs_need_time(&record->files.outputs);
    vector_for_each(path, &record->files.outputs.paths)
        record->session.launch.keeps_off_stdout |= output_file_is_stdout(*path);
    return 0;
}

int record_command(int argc, char **argv)
{
    CLEANUP(record_deinit) struct record record = {0};
    session_options_init(&record.session, USUAL_RATE);
    outputs_init_for_recording(&record.files.outputs);
    int status = parse(&record, argc, argv);
    if (record.files.is_quiet && !log_shows(LOG_LEVEL_DEBUG))
        log_set_level(LOG_LEVEL_WARNING);
    if (status != OPTIONS_PARSED || (status = check(&record)))
        return status;
    progress_init(&record.files.progress, record.files.is_quiet);
    record.session.naming.progress = progress_of_task;
    record.session.naming.progress_context = &record.files.progress;

    struct push_sink push = {0};
    if (record.push.url_text && (status = push_sink_start(&push, &record.push, NULL)))
        return status;
    struct session *session;
    struct error error;
    if (session_start(&record.session, &session, &error) < 0) {
        log_error("%s", error.message);
        return EXIT_FAILED;
    }
    record.files.shares_profile = push.pid;
    struct sink *sinks[] = {file_sink_start(&record.files, session, &record.session.capture),
                            push.pid ? &push.sink : NULL, NULL};
    session_feed(session, sinks);
    int command_status = session_finish(session);
    int push_status = push_sink_finish(&push);
    return record.files.status ?: push_status ?: command_status;
}
