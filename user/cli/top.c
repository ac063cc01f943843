/* bpfprof top: samples, and shows the hottest functions as it goes. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>

#include "base/clock.h"
#include "cli/commands.h"
#include "cli/naming.h"
#include "host/invoking_user.h"
#include "profile/values.h"
#include "session/session.h"
#include "session/summary.h"
#include "sinks/file/output_file.h"
#include "sinks/file/outputs.h"
#include "views/top/screen.h"

#define SHORTEST_INTERVAL (100 * MILLISECOND)

enum {
    DEFAULT_RATE = 99
};

struct live_view {
    struct session_options options;
    struct outputs outputs;
    int64_t interval;
    struct session *session;
    struct top_screen *screen;
    struct top top;
};

static void live_view_deinit(struct live_view *live)
{
    top_deinit(&live->top);
    session_options_deinit(&live->options);
    outputs_deinit(&live->outputs);
}

static const struct option_spec specs[] = {
    {"duration", 'd', "DURATION", "quit after this long", option_set_duration,
     offsetof(struct live_view, options.capture.duration)},
    {"interval", 'i', "DURATION", "time between updates (default: 1s)", option_set_duration,
     offsetof(struct live_view, interval)},
    {"output", 'o', "FILE", "on quitting, save what was gathered; may be repeated",
     option_append_text, offsetof(struct live_view, outputs.paths)},
    {"source-path", 0, "DIR", "look for source files in DIR", option_append_text,
     offsetof(struct live_view, outputs.sources.directories)},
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

static bool can_save_as(const struct outputs *outputs, const char *path)
{
    return !output_file_is_stdout(path) && outputs_format(outputs, path) != OUTPUT_TRACE;
}

#define WHAT_TOP_SAVES "top saves to a .pb.gz, .html, .svg, .txt or .folded file"

static int check(struct live_view *live)
{
    if (live->interval < SHORTEST_INTERVAL)
        return usage_error("top", "--interval must be at least 100ms");
    vector_for_each(path, &live->outputs.paths)
        if (!can_save_as(&live->outputs, *path))
            return usage_error("top", "-o %s: " WHAT_TOP_SAVES, *path);
    int status = session_options_check(&live->options, "top");
    if (status)
        return status;
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return usage_error("top", "top needs a terminal; for plain text, use 'bpfprof -d 5s "
                                  "--format text -o -'");
    return live->outputs.paths.count ? outputs_check(&live->outputs, "top") : 0;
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
    int result = session_start(&live->options, &live->session, error);
    dup2(terminal, STDIN_FILENO);
    return result;
}

static void update(struct live_view *live)
{
    /* Source files are shown to the user, so they are read as the user. */
    CLEANUP(user_rights_release) struct user_rights rights = {0};
    if (top_place(&live->top)->list != TOP_ONE_FUNCTION || user_rights_assume(&rights) == 0)
        top_update(&live->top);
}

static int write_gathered(struct live_view *live, const struct outputs *outputs)
{
    /* What is forgotten after the end has no later interval to give it sample types. */
    CLEANUP(profile_deinit) struct profile empty;
    session_init_profile(live->session, &empty);
    struct top_history *history = &live->top.history;
    if (!history->intervals)
        return outputs_write(outputs, &empty, NULL);
    struct capture_stats stats = session_stats(live->session);
    summary_add_comments(&stats, &history->gathered);
    int status = outputs_write(outputs, &history->gathered, NULL);
    history->gathered.comments.count = 0;
    return status;
}

static void save(struct live_view *live)
{
    struct top *top = &live->top;
    const char *path = top->path;
    struct outputs outputs = live->outputs;
    outputs.paths = (text_vector){&path, 1, 1};
    if (!can_save_as(&outputs, path))
        snprintf(top->message, sizeof(top->message), WHAT_TOP_SAVES);
    else if (!top->history.intervals)
        snprintf(top->message, sizeof(top->message), "Nothing has been gathered yet");
    else if (write_gathered(live, &outputs) == 0)
        log_info("saved %.1fs to %s", (double)top->history.gathered.duration / SECOND, path);
}

/* Returns false once the user, or the terminal, has gone. */
static bool take_keys(struct live_view *live)
{
    for (int key; (key = top_screen_next_key(live->screen)) != TOP_NO_KEY;) {
        enum top_request request = top_press(&live->top, key);
        if (request == TOP_QUIT)
            return false;
        if (request == TOP_SAVE)
            save(live);
        update(live); /* the next key acts on the new rows */
    }
    struct pollfd input = {.fd = STDIN_FILENO};
    return poll(&input, 1, 0) <= 0;
}

static void draw(struct live_view *live)
{
    update(live);
    top_screen_draw(live->screen, &live->top);
}

static void finish_interval(struct live_view *live, struct profile *interval)
{
    session_collect(live->session, interval);
    struct capture_stats stats = session_stats(live->session);
    live->top.lost = capture_stats_lost(&stats);
    top_add_interval(&live->top, interval);
    profile_deinit(interval);
    session_init_profile(live->session, interval);
}

/* Returns false if the user ended it. */
static bool sample(struct live_view *live)
{
    CLEANUP(profile_deinit) struct profile interval;
    session_init_profile(live->session, &interval);
    /* The first interval is short, so that there is something to see at once. */
    int64_t due = clock_read(CLOCK_MONOTONIC) + live->interval / 2;
    bool is_wanted = true;
    for (enum session_event event = SESSION_TIME; is_wanted && event != SESSION_OVER;) {
        if (clock_read(CLOCK_MONOTONIC) >= due) {
            due = clock_read(CLOCK_MONOTONIC) + live->interval;
            finish_interval(live, &interval);
        }
        draw(live);
        event = session_wait(live->session, due, STDIN_FILENO);
        if (event == SESSION_HEAVY)
            session_collect(live->session, &interval);
        is_wanted = take_keys(live);
    }
    session_stop(live->session);
    finish_interval(live, &interval);
    return is_wanted;
}

/* With the targets gone, the last figures stay until the user has read them. */
static void linger(struct live_view *live)
{
    live->top.has_ended = live->top.shows_everything = live->top.needs_snapshot = true;
    sigset_t ending; /* the session left them blocked */
    sigprocmask(SIG_BLOCK, NULL, &ending);
    AUTO_CLOSE int signals = signalfd(-1, &ending, SFD_CLOEXEC);
    struct pollfd watched[] = {{.fd = signals, .events = POLLIN},
                               {.fd = STDIN_FILENO, .events = POLLIN}};
    do {
        draw(live);
        poll(watched, ARRAY_COUNT(watched), -1);
    } while (!watched[0].revents && take_keys(live));
}

static bool measures_cpu(const struct session *session)
{
    CLEANUP(profile_deinit) struct profile empty;
    session_init_profile(session, &empty);
    return strcmp(values_type(&empty, values_default_column(&empty)), "cpu") == 0;
}

static int run(struct live_view *live)
{
    struct error error;
    if (top_screen_create(&live->screen, &error) < 0 || start_session(live, &error) < 0) {
        top_screen_destroy(&live->screen);
        log_error("%s", error.message);
        return EXIT_FAILED;
    }
    AUTO_FREE char *target = describe_target(&live->options);
    top_init(&live->top, target, measures_cpu(live->session), &live->outputs.sources);
    if (sample(live) && !session_was_signalled(live->session) && !live->options.capture.duration)
        linger(live);
    top_screen_destroy(&live->screen);
    vector_for_each(advice, session_advice(live->session))
        log_info("%s", *advice);
    int status = write_gathered(live, &live->outputs);
    int command_status = session_finish(live->session);
    return status ? status : command_status;
}

int top_command(int argc, char **argv)
{
    CLEANUP(live_view_deinit) struct live_view live = {.interval = SECOND};
    session_options_init(&live.options, DEFAULT_RATE);
    outputs_init_for_recording(&live.outputs);
    int status = parse(&live, argc, argv);
    if (status != OPTIONS_PARSED || (status = check(&live)))
        return status;
    return run(&live);
}
