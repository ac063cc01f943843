/* bpfprof top: samples, and shows the hottest functions as it goes. */
#include <errno.h>
#include <fcntl.h>

#include "base/clock.h"
#include "cli/commands.h"
#include "cli/naming.h"
#include "session/feed.h"
#include "sinks/top/top_sink.h"

#define SHORTEST_INTERVAL (100 * MILLISECOND)

enum {
    DEFAULT_RATE = 99
};

struct live_view {
    struct session_options options;
    struct top_sink display;
};

static void live_view_deinit(struct live_view *live)
{
    top_deinit(&live->display.top);
    session_options_deinit(&live->options);
    outputs_deinit(&live->display.outputs);
}

static const struct option_spec specs[] = {
    {"duration", 'd', "DURATION", "quit after this long", option_set_duration,
     offsetof(struct live_view, options.capture.duration)},
    {"interval", 'i', "DURATION", "time between updates (default: 1s)", option_set_duration,
     offsetof(struct live_view, display.interval)},
    {"output", 'o', "FILE", "on quitting, save what was gathered; may be repeated",
     option_append_text, offsetof(struct live_view, display.outputs.paths)},
    {"source-path", 0, "DIR", "look for source files in DIR", option_append_text,
     offsetof(struct live_view, display.outputs.sources.directories)},
    {"as-root", 0, NULL, "under sudo, run the command as root and not as you", option_set_flag,
     offsetof(struct live_view, options.launch.as_root)},
    {0},
};

static int parse(struct live_view *live, int argc, char **argv)
{
    const struct option_group groups[] = {
        target_option_group(&live->options),
        sampling_option_group(&live->options),
        naming_option_group(&live->options.naming),
        {"Display", specs, live},
        {0},
    };
    const struct command_line line = {
        .command = "top",
        .synopsis = "[OPTION...] [-p PID[,PID...] | -t TID[,TID...] | -a | -- COMMAND...]",
        .description = "Shows the hottest functions of the last ten intervals, live. Press ? for "
                       "the keys.",
        .groups = groups,
        .operands = OPERANDS_LAST,
    };
    int first;
    int status = options_parse(&line, argc, argv, &first);
    if (status == OPTIONS_PARSED && first < argc)
        live->options.launch.command = argv + first;
    return status;
}

static int check(struct live_view *live)
{
    if (live->display.interval < SHORTEST_INTERVAL)
        return usage_error("top", "--interval must be at least 100ms");
    vector_for_each(path, &live->display.outputs.paths)
        if (!top_sink_can_save_as(&live->display.outputs, *path))
            return usage_error("top", "-o %s: " WHAT_TOP_SAVES, *path);
    int status = session_options_check(&live->options, "top");
    if (status)
        return status;
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return usage_error("top", "top needs a terminal; for plain text, use 'bpfprof -d 5s "
                                  "--format text -o -'");
    return live->display.outputs.paths.count ? outputs_check(&live->display.outputs, "top") : 0;
}

static char *describe_target(const struct session_options *options)
{
    const struct capture_targets *targets = &options->capture.targets;
    const pid_vector *ids = targets->pids.count ? &targets->pids : &targets->tids;
    if (options->launch.command)
        return must_strdup(basename(options->launch.command[0]));
    if (ids->count)
        return must_format("%s %d%s", ids == &targets->pids ? "PID" : "TID", ids->items[0],
                           ids->count > 1 || targets->follows_children ? " and others" : "");
    if (targets->match)
        return must_format("processes that match %s", targets->match);
    if (targets->users.count)
        return must_strdup(targets->users.count > 1 ? "some users' processes"
                                                    : "one user's processes");
    if (targets->names.count)
        return must_format("processes named %s%s", targets->names.items[0],
                           targets->names.count > 1 ? " and others" : "");
    if (targets->cgroups.count)
        return must_format("cgroup %s%s", targets->cgroups.items[0],
                           targets->cgroups.count > 1 ? " and others" : "");
    return must_strdup(targets->has_cpus ? "some CPUs" : "all processes");
}

/* A launched command must neither take the keys nor write over the screen. */
static int start_session(struct live_view *live, struct error *error)
{
    AUTO_CLOSE int terminal = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    AUTO_CLOSE int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (terminal < 0 || nothing < 0)
        return error_set(error, -errno, "cannot open /dev/null: %m");
    live->options.launch.keeps_off_stdout = true;
    dup2(nothing, STDIN_FILENO);
    int result = session_start(&live->options, &live->display.session, error);
    dup2(terminal, STDIN_FILENO);
    return result;
}

static int run(struct live_view *live)
{
    struct error error;
    if (top_screen_create(&live->display.screen, &error) < 0 || start_session(live, &error) < 0) {
        top_screen_destroy(&live->display.screen);
        log_error("%s", error.message);
        return EXIT_FAILED;
    }
    AUTO_FREE char *target = describe_target(&live->options);
    struct sink *sinks[] = {top_sink_start(&live->display, target), NULL};
    session_feed(live->display.session, sinks);
    if (!live->display.has_quit && !session_was_signalled(live->display.session) &&
        !live->options.capture.duration)
        top_sink_linger(&live->display);
    top_screen_destroy(&live->display.screen);
    vector_for_each(advice, session_advice(live->display.session))
        log_info("%s", *advice);
    int status = top_sink_write(&live->display, &live->display.outputs);
    int command_status = session_finish(live->display.session);
    return status ? status : command_status;
}

int top_command(int argc, char **argv)
{
    CLEANUP(live_view_deinit) struct live_view live = {.display.interval = SECOND};
    session_options_init(&live.options, DEFAULT_RATE);
    outputs_init_for_recording(&live.display.outputs);
    int status = parse(&live, argc, argv);
    if (status != OPTIONS_PARSED || (status = check(&live)))
        return status;
    return run(&live);
}
