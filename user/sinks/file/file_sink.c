#include "sinks/file/file_sink.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/clock.h"
#include "cli/commands.h"
#include "profile/packed_times.h"
#include "session/summary.h"
#include "sinks/file/output_file.h"
#include "sources/source.h"
#include "views/amount.h"

enum {
    SAMPLES_BETWEEN_PACKINGS = 50000
};

static struct sink_wait before_wait(struct sink *sink)
{
    const struct file_sink *files = (struct file_sink *)sink;
    int64_t pause = files->progress.is_enabled ? SECOND / 4 : SECOND;
    return (struct sink_wait){MIN(clock_read(CLOCK_MONOTONIC) + pause, files->partial.due_at), -1};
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

static void pack_times(struct file_sink *files, struct profile *so_far)
{
    uint64_t samples = session_stats(files->session).samples;
    if (samples < files->packed_samples + SAMPLES_BETWEEN_PACKINGS)
        return;
    files->packed_samples = samples;
    session_collect(files->session, so_far);
    profile_pack_times(so_far);
}

static void meanwhile(struct sink *sink, struct profile *so_far)
{
    struct file_sink *files = (struct file_sink *)sink;
    if (files->capture->is_timed && !files->capture->source->needs_whole_window)
        pack_times(files, so_far);
    partial_file_update(&files->partial, files->session, so_far);
}

/* Only the writer of pprof, which the page uses too, can read packed times. */
static bool needs_unpacked_times(const struct file_sink *files)
{
    vector_for_each(path, &files->outputs.paths)
        if (outputs_format(&files->outputs, *path) == OUTPUT_TRACE)
            return true;
    return files->outputs.group_by.count || files->selection.filter.hide_idle ||
           files->shares_profile;
}

static void finish_times(const struct file_sink *files, struct profile *profile)
{
    if (profile->times.count)
        profile_pack_times(profile);
    if (profile->times.left_out)
        log_warning("only the first %d samples have their times; the other %zu count without one",
                    MOST_SAMPLE_TIMES, profile->times.left_out);
    if (profile->times.count && needs_unpacked_times(files))
        profile_unpack_times(profile);
}

static void take(struct sink *sink, const struct sink_piece *piece)
{
    struct file_sink *files = (struct file_sink *)sink;
    progress_clear(&files->progress);
    struct summary summary = {.options = files->capture,
                              .stats = session_stats(files->session),
                              .advice = session_advice(files->session)};
    summary_add_comments(&summary.stats, piece->profile);
    finish_times(files, piece->profile);
    selection_filter(&files->selection, piece->profile, NULL);
    files->status = outputs_write(&files->outputs, piece->profile, NULL);
    partial_file_finish(&files->partial, files->status == 0);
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
        .take = take, .before_wait = before_wait, .after_wait = after_wait, .meanwhile = meanwhile};
    files->sink.operations = &operations;
    files->session = session;
    files->capture = capture;
    partial_file_init(&files->partial, &files->outputs.paths);
    return &files->sink;
}
