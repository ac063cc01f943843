#include "sinks/file/file_sink.h"

#include <inttypes.h>

#include "base/clock.h"
#include "cli/commands.h"
#include "session/summary.h"
#include "sinks/file/output_file.h"
#include "views/amount.h"

static struct sink_wait before_wait(struct sink *sink)
{
    bool shows_progress = ((struct file_sink *)sink)->progress.is_enabled;
    return (struct sink_wait){shows_progress ? clock_read(CLOCK_MONOTONIC) + SECOND / 4 : FOREVER,
                              -1};
}

static void show_progress(struct file_sink *files)
{
    struct capture_stats stats = session_stats(files->session);
    int64_t limit = files->capture->duration;
    progress_show(&files->progress, "Recording: %.1fs%s%s, %" PRIu64 " samples. Ctrl-C ends it.",
                  (double)stats.duration / SECOND, limit ? " of " : "",
                  limit ? amount_of_time(limit).text : "", stats.samples);
}

static bool after_wait(struct sink *sink, enum session_event event)
{
    struct file_sink *files = (struct file_sink *)sink;
    progress_begin_task(&files->progress);
    if (event == SESSION_TIME && files->progress.is_enabled)
        show_progress(files);
    if (event == SESSION_OVER)
        progress_clear(&files->progress);
    return true;
}

static void take(struct sink *sink, const struct sink_piece *piece)
{
    struct file_sink *files = (struct file_sink *)sink;
    progress_clear(&files->progress);
    struct summary summary = {.options = files->capture,
                              .stats = session_stats(files->session),
                              .advice = session_advice(files->session)};
    summary_add_comments(&summary.stats, piece->profile);
    selection_filter(&files->selection, piece->profile, NULL);
    files->status = outputs_write(&files->outputs, piece->profile, NULL);
    summary_measure_cost(&summary);
    struct error error;
    if (files->stats_path &&
        output_file_write(files->stats_path, summary_write_json, &summary, &error) < 0) {
        log_error("%s", error.message);
        files->status = EXIT_FAILED;
    }
    if (!files->is_quiet)
        summary_print(&summary, piece->profile, files->status ? NULL : &files->outputs);
}

struct sink *file_sink_start(struct file_sink *files, struct session *session,
                             const struct capture_options *capture)
{
    static const struct sink_operations operations = {
        .take = take, .before_wait = before_wait, .after_wait = after_wait};
    files->sink.operations = &operations;
    files->session = session;
    files->capture = capture;
    return &files->sink;
}
