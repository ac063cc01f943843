#include "sinks/history/history_sink.h"

#include <errno.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/file.h"
#include "host/invoking_user.h"
#include "profile/merge.h"
#include "profile/values.h"
#include "sandbox/spawner.h"
#include "serve/web/metrics.h"
#include "session/summary.h"

/* However often the web process asks. */
#define LEAST_PAUSE (20 * MILLISECOND)
#define LEAST_PAUSE_BETWEEN_PIECES (200 * MILLISECOND)
/* JIT maps and debug files are read at naming, and may not last for a long interval. */
#define LONGEST_PIECE (10 * SECOND)

enum {
    MOST_SAMPLES_IN_FILE = 100000,
    REQUESTS_AT_ONCE = 64,
};

static struct stretch time_of(const struct profile *profile)
{
    return (struct stretch){profile->time, profile->time + profile->duration};
}

static void send_status(struct history_sink *history, const byte_vector *piece)
{
    struct sampler_status *status = &history->status;
    status->stats = session_stats(history->session);
    struct workers_cost workers = spawner_cost();
    status->cpu_time = clock_read(CLOCK_PROCESS_CPUTIME_ID) + workers.cpu_time;
    status->resident_bytes = metrics_resident_bytes() + workers.resident_bytes;
    if (history->store) {
        status->history_files = history->store->pieces.count;
        status->history_summaries = history->store->summaries.count;
        status->history_bytes = history->store->size;
        status->summarizer_cpu_time = history->summarizer->cpu_time;
    }
    AUTO_CLOSE int file = piece ? memfd_create("bpfprof-piece", MFD_CLOEXEC) : -1;
    if (file >= 0 && file_write_all(file, piece->items, piece->count) < 0)
        close_descriptor(&file);
    link_send(history->link->socket, status, sizeof(*status), file);
}

/* Says so when writing stops working and when it works again, not once an interval. */
static void note_write(struct sampler_status *status, const char *problem)
{
    if (strncmp(status->history_problem, problem, sizeof(status->history_problem) - 1) == 0)
        return;
    if (*problem && !status->history_problem[0])
        log_warning("history is not being saved, but sampling goes on: %s", problem);
    if (!*problem)
        log_info("history is being saved again");
    snprintf(status->history_problem, sizeof(status->history_problem), "%.255s", problem);
}

static void flush_store(struct history_sink *history)
{
    struct error error = {""};
    CLEANUP(user_rights_release) struct user_rights rights;
    if (user_rights_assume(&rights) < 0) {
        error_describe(&error, "cannot act as the user who ran sudo");
    } else {
        store_flush(history->store, &error);
        summarizer_tend(history->summarizer, history->store);
    }
    bool had_problem = history->status.history_problem[0];
    note_write(&history->status, error.message);
    if (had_problem != !!history->status.history_problem[0])
        send_status(history, NULL);
}

static void save(struct history_sink *history, struct stretch time, const byte_vector *bytes)
{
    store_add(history->store, (struct piece){time, .bytes = {bytes->items, bytes->count}});
}

static void save_unsaved(struct history_sink *history)
{
    AUTO_VECTOR byte_vector bytes = {0};
    if (history->unsaved.time && piece_encode(&history->unsaved, &bytes) == 0)
        save(history, time_of(&history->unsaved), &bytes);
    profile_deinit(&history->unsaved);
    profile_init(&history->unsaved);
}

static void add_to_interval(struct history_sink *history, const struct profile *profile,
                            const byte_vector *bytes, bool ends_interval)
{
    struct profile *unsaved = &history->unsaved;
    /* The clock has been set. */
    if (unsaved->time && time_of(unsaved).end != profile->time)
        save_unsaved(history);
    if (ends_interval && !unsaved->time) {
        save(history, time_of(profile), bytes);
        return;
    }
    profile_merge(unsaved, profile, NULL);
    if (ends_interval || profile_sample_count(unsaved) > MOST_SAMPLES_IN_FILE)
        save_unsaved(history);
}

static void note_losses(struct history_sink *history, struct profile *profile)
{
    struct capture_stats now = session_stats(history->session);
    const struct capture_stats *before = &history->noted;
    struct capture_stats added = {
        .lost_to_full_ring = now.lost_to_full_ring - before->lost_to_full_ring,
        .lost_to_unknown_stack = now.lost_to_unknown_stack - before->lost_to_unknown_stack,
        .untracked_threads = now.untracked_threads - before->untracked_threads,
        .skipped_ticks = now.skipped_ticks - before->skipped_ticks,
        .failed_sweeps = now.failed_sweeps - before->failed_sweeps,
        .lost_thread_totals = now.lost_thread_totals - before->lost_thread_totals,
        .unplaced_time = now.unplaced_time - before->unplaced_time,
        .throttles = now.throttles - before->throttles,
        .task_event_gaps = now.task_event_gaps - before->task_event_gaps,
    };
    summary_add_comments(&added, profile);
    history->noted = now;
}

static void pass_on(struct history_sink *history, const struct profile *profile, bool ends_interval)
{
    AUTO_VECTOR byte_vector bytes = {0};
    bool has_piece = profile->duration > 0 && piece_encode(profile, &bytes) == 0;
    history->status.piece = time_of(profile);
    history->status.piece_serial = history->requested_piece;
    send_status(history, has_piece ? &bytes : NULL);
    if (!history->store)
        return;
    if (has_piece)
        add_to_interval(history, profile, &bytes, ends_interval);
    else if (ends_interval)
        save_unsaved(history);
    flush_store(history);
    history->status.history_failures += ends_interval && history->status.history_problem[0];
}

static void save_recordings(struct history_sink *history, const struct recordings *recordings)
{
    AUTO_VECTOR byte_vector text = {0};
    recordings_format(recordings, &text);
    store_set_notes(history->store, (struct span){text.items, text.count});
    flush_store(history);
}

static int take_requests(struct history_sink *history)
{
    struct sampler_request request;
    struct recordings recordings;
    bool wants_status = false;
    bool wants_saving = false;
    int result = 0;
    for (int i = 0; i < REQUESTS_AT_ONCE && result != -EAGAIN && result != -EPIPE; i++) {
        if ((result = link_receive(history->link->socket, &request, sizeof(request), false, NULL)) <
            0)
            continue;
        if (request.kind == REQUEST_STATUS) {
            history->status.status_serial = request.serial;
            wants_status = true;
        } else if (request.kind == REQUEST_PIECE) {
            history->requested_piece = request.serial;
        } else if (request.kind == REQUEST_SAVE_RECORDINGS) {
            recordings = request.recordings;
            wants_saving = true;
        }
    }
    if (wants_saving && history->store)
        save_recordings(history, &recordings);
    if (wants_status)
        send_status(history, NULL);
    return result == -EPIPE ? result : 0;
}

/* Intervals end at round times, so that the chart's steps are whole files. */
static void begin_interval(struct history_sink *history, int64_t now)
{
    int64_t elapsed = (now + clock_unix_offset()) % history->interval;
    history->interval_end = now + history->interval - elapsed;
}

static int64_t due(const struct sink *sink)
{
    const struct history_sink *history = (const struct history_sink *)sink;
    if (history->requested_piece != history->status.piece_serial)
        return MIN(history->interval_end, history->last_piece_at + LEAST_PAUSE_BETWEEN_PIECES);
    int64_t latest = history->last_piece_at + LONGEST_PIECE;
    return history->interval_end < latest + SECOND ? history->interval_end : latest;
}

static struct sink_wait before_wait(struct sink *sink)
{
    struct history_sink *history = (struct history_sink *)sink;
    /* Naming a new binary takes memory that would otherwise stay with the process. */
    if (TAKE(history->has_ended_interval, false))
        malloc_trim(0);
    if (clock_read(CLOCK_MONOTONIC) < history->deaf_until)
        return (struct sink_wait){history->deaf_until, -1};
    return (struct sink_wait){FOREVER, history->link->socket};
}

static bool after_wait(struct sink *sink, enum session_event event)
{
    struct history_sink *history = (struct history_sink *)sink;
    if (event == SESSION_OVER)
        take_requests(history);
    if (event != SESSION_READABLE)
        return true;
    history->has_lost_web = take_requests(history) < 0;
    history->deaf_until = clock_read(CLOCK_MONOTONIC) + LEAST_PAUSE;
    return !history->has_lost_web;
}

static void take(struct sink *sink, const struct sink_piece *piece)
{
    struct history_sink *history = (struct history_sink *)sink;
    history->last_piece_at = piece->cut_at;
    history->has_ended_interval = piece->is_last || piece->cut_at >= history->interval_end;
    if (history->has_ended_interval)
        begin_interval(history, piece->cut_at);
    note_losses(history, piece->profile);
    pass_on(history, piece->profile, history->has_ended_interval);
}

struct sink *history_sink_init(struct history_sink *history, struct session *session,
                               const struct link *link, struct store *store,
                               struct summarizer *summarizer, int64_t interval)
{
    static const struct sink_operations operations = {.take = take,
                                                      .due = due,
                                                      .before_wait = before_wait,
                                                      .after_wait = after_wait,
                                                      .wants_small_pieces = true};
    *history = (struct history_sink){.sink.operations = &operations,
                                     .session = session,
                                     .link = link,
                                     .store = store,
                                     .summarizer = summarizer,
                                     .interval = interval,
                                     .last_piece_at = clock_read(CLOCK_MONOTONIC)};
    CLEANUP(profile_deinit) struct profile empty;
    session_init_profile(session, &empty);
    snprintf(history->status.sample_type, sizeof(history->status.sample_type), "%s",
             values_type(&empty, values_default_column(&empty)));
    profile_init(&history->unsaved);
    begin_interval(history, history->last_piece_at);
    send_status(history, NULL);
    return &history->sink;
}

void history_sink_deinit(struct history_sink *history)
{
    profile_deinit(&history->unsaved);
}
