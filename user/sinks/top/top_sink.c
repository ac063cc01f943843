#include "sinks/top/top_sink.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>

#include "base/clock.h"
#include "host/invoking_user.h"
#include "profile/values.h"
#include "session/summary.h"
#include "sinks/file/output_file.h"

bool top_sink_can_save_as(const struct outputs *outputs, const char *path)
{
    return !output_file_is_stdout(path) && outputs_format(outputs, path) != OUTPUT_TRACE;
}

static void update(struct top_sink *display)
{
    /* Source files are shown to the user, so they are read as the user. */
    CLEANUP(user_rights_release) struct user_rights rights = {0};
    if (top_place(&display->top)->list != TOP_ONE_FUNCTION || user_rights_assume(&rights) == 0)
        top_update(&display->top);
}

int top_sink_write(struct top_sink *display, const struct outputs *outputs)
{
    /* What is forgotten after the end has no later interval to give it sample types. */
    CLEANUP(profile_deinit) struct profile empty;
    session_init_profile(display->session, &empty);
    struct top_history *history = &display->top.history;
    if (!history->intervals)
        return outputs_write(outputs, &empty, NULL);
    struct capture_stats stats = session_stats(display->session);
    summary_add_comments(&stats, &history->gathered);
    int status = outputs_write(outputs, &history->gathered, NULL);
    history->gathered.comments.count = 0;
    return status;
}

static void save(struct top_sink *display)
{
    struct top *top = &display->top;
    const char *path = top->path;
    struct outputs outputs = display->outputs;
    outputs.paths = (text_vector){&path, 1, 1};
    if (!top_sink_can_save_as(&outputs, path))
        snprintf(top->message, sizeof(top->message), WHAT_TOP_SAVES);
    else if (!top->history.intervals)
        snprintf(top->message, sizeof(top->message), "Nothing has been gathered yet");
    else if (top_sink_write(display, &outputs) == 0)
        log_info("saved %.1fs to %s", (double)top->history.gathered.duration / SECOND, path);
}

/* Returns false once the user, or the terminal, has gone. */
static bool take_keys(struct top_sink *display)
{
    for (int key; (key = top_screen_next_key(display->screen)) != TOP_NO_KEY;) {
        enum top_request request = top_press(&display->top, key);
        if (request == TOP_QUIT)
            return false;
        if (request == TOP_SAVE)
            save(display);
        update(display); /* the next key acts on the new rows */
    }
    struct pollfd input = {.fd = STDIN_FILENO};
    return poll(&input, 1, 0) <= 0;
}

static void draw(struct top_sink *display)
{
    update(display);
    top_screen_draw(display->screen, &display->top);
}

void top_sink_linger(struct top_sink *display)
{
    display->top.has_ended = display->top.shows_everything = display->top.needs_snapshot = true;
    sigset_t ending; /* the session left them blocked */
    sigprocmask(SIG_BLOCK, NULL, &ending);
    AUTO_CLOSE int signals = signalfd(-1, &ending, SFD_CLOEXEC);
    struct pollfd watched[] = {{.fd = signals, .events = POLLIN},
                               {.fd = STDIN_FILENO, .events = POLLIN}};
    do {
        draw(display);
        poll(watched, ARRAY_COUNT(watched), -1);
    } while (!watched[0].revents && take_keys(display));
}

static bool measures_cpu(const struct session *session)
{
    CLEANUP(profile_deinit) struct profile empty;
    session_init_profile(session, &empty);
    return strcmp(values_type(&empty, values_default_column(&empty)), "cpu") == 0;
}

static int64_t due(const struct sink *sink)
{
    return ((const struct top_sink *)sink)->interval_end;
}

static struct sink_wait before_wait(struct sink *sink)
{
    draw((struct top_sink *)sink);
    return (struct sink_wait){FOREVER, STDIN_FILENO};
}

static bool after_wait(struct sink *sink, __attribute__((unused)) enum session_event event)
{
    struct top_sink *display = (struct top_sink *)sink;
    display->has_quit = !take_keys(display);
    return !display->has_quit;
}

static void take(struct sink *sink, const struct sink_piece *piece)
{
    struct top_sink *display = (struct top_sink *)sink;
    display->interval_end = piece->cut_at + display->interval;
    struct capture_stats stats = session_stats(display->session);
    display->top.lost = capture_stats_lost(&stats);
    top_add_interval(&display->top, piece->profile);
}

struct sink *top_sink_start(struct top_sink *display, const char *target)
{
    static const struct sink_operations operations = {
        .take = take, .due = due, .before_wait = before_wait, .after_wait = after_wait};
    display->sink.operations = &operations;
    top_init(&display->top, target, measures_cpu(display->session), &display->outputs.sources);
    /* The first interval is short, so that there is something to see at once. */
    display->interval_end = clock_read(CLOCK_MONOTONIC) + display->interval / 2;
    return &display->sink;
}
