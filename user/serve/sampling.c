#include "serve/sampling.h"

#include <errno.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/file.h"
#include "host/invoking_user.h"
#include "profile/merge.h"
#include "profile/values.h"
#include "serve/web/metrics.h"
#include "session/summary.h"

/* However often the web process asks. */
#define LEAST_PAUSE (20 * MILLISECOND)
#define LEAST_PAUSE_BETWEEN_PIECES (200 * MILLISECOND)
/* JIT maps and debug files are read at naming, and may not last for a long interval. */
#define LONGEST_PIECE (10 * SECOND)

enum {
    MOST_SAMPLES_IN_FILE = 100000,
    WISHES_AT_ONCE = 64,
};

struct sampling {
    struct session *session;
    const struct link *link;
    struct store *store;
    int64_t interval;
    struct sampler_status status;
    struct capture_stats noted; /* the losses that earlier pieces' comments have told of */
    struct profile unsaved;     /* the pieces of this interval so far */
    uint64_t wished_piece;      /* serial number */
    /* CLOCK_MONOTONIC */
    int64_t interval_end;
    int64_t last_piece_at;
};

static struct stretch time_of(const struct profile *profile)
{
    return (struct stretch){profile->time, profile->time + profile->duration};
}

static void send_status(struct sampling *sampling, const byte_vector *piece)
{
    struct sampler_status *status = &sampling->status;
    status->stats = session_stats(sampling->session);
    status->cpu_time = clock_read(CLOCK_PROCESS_CPUTIME_ID);
    status->resident_bytes = metrics_resident_bytes();
    if (sampling->store) {
        status->history_files = sampling->store->pieces.count;
        status->history_bytes = sampling->store->size;
    }
    AUTO_CLOSE int file = piece ? memfd_create("bpfprof-piece", MFD_CLOEXEC) : -1;
    if (file >= 0 && file_write_all(file, piece->items, piece->count) < 0)
        close_descriptor(&file);
    link_send(sampling->link->socket, status, sizeof(*status), file);
}

/* Says so when writing stops working and when it works again, not once an interval. */
static void note_write(struct sampler_status *status, const char *problem)
{
    status->history_failures += *problem != '\0';
    if (strncmp(status->history_problem, problem, sizeof(status->history_problem) - 1) == 0)
        return;
    if (*problem && !status->history_problem[0])
        log_warning("history is not being saved, but sampling goes on: %s", problem);
    if (!*problem)
        log_info("history is being saved again");
    snprintf(status->history_problem, sizeof(status->history_problem), "%.255s", problem);
}

static void save(struct sampling *sampling, struct stretch time, const byte_vector *bytes)
{
    struct error error = {""};
    CLEANUP(user_rights_release) struct user_rights rights;
    if (user_rights_assume(&rights) < 0)
        error_describe(&error, "cannot act as the user who ran sudo");
    else
        store_add(sampling->store, (struct piece){time, {bytes->items, bytes->count}}, &error);
    note_write(&sampling->status, error.message);
}

static void save_unsaved(struct sampling *sampling)
{
    AUTO_VECTOR byte_vector bytes = {0};
    if (sampling->unsaved.time && piece_encode(&sampling->unsaved, &bytes) == 0)
        save(sampling, time_of(&sampling->unsaved), &bytes);
    profile_deinit(&sampling->unsaved);
    profile_init(&sampling->unsaved);
}

static void add_to_interval(struct sampling *sampling, const struct profile *profile,
                            const byte_vector *bytes, bool ends_interval)
{
    struct profile *unsaved = &sampling->unsaved;
    /* The clock has been set. */
    if (unsaved->time && time_of(unsaved).end != profile->time)
        save_unsaved(sampling);
    if (ends_interval && !unsaved->time) {
        save(sampling, time_of(profile), bytes);
        return;
    }
    profile_merge(unsaved, profile, NULL);
    if (ends_interval || profile_sample_count(unsaved) > MOST_SAMPLES_IN_FILE)
        save_unsaved(sampling);
}

static void note_losses(struct sampling *sampling, struct profile *profile)
{
    struct capture_stats now = session_stats(sampling->session);
    const struct capture_stats *before = &sampling->noted;
    struct capture_stats added = {
        .lost_to_full_ring = now.lost_to_full_ring - before->lost_to_full_ring,
        .lost_to_unknown_stack = now.lost_to_unknown_stack - before->lost_to_unknown_stack,
        .untracked_threads = now.untracked_threads - before->untracked_threads,
        .throttles = now.throttles - before->throttles,
        .task_event_gaps = now.task_event_gaps - before->task_event_gaps,
    };
    summary_add_comments(&added, profile);
    sampling->noted = now;
}

static void take_piece(struct sampling *sampling, bool ends_interval)
{
    CLEANUP(profile_deinit) struct profile profile;
    session_init_profile(sampling->session, &profile);
    sampling->last_piece_at = clock_read(CLOCK_MONOTONIC);
    session_collect(sampling->session, &profile);
    note_losses(sampling, &profile);
    AUTO_VECTOR byte_vector bytes = {0};
    bool has_piece = profile.duration > 0 && piece_encode(&profile, &bytes) == 0;
    sampling->status.piece = time_of(&profile);
    sampling->status.piece_serial = sampling->wished_piece;
    send_status(sampling, has_piece ? &bytes : NULL);
    if (!sampling->store)
        return;
    bool had_problem = sampling->status.history_problem[0];
    if (has_piece)
        add_to_interval(sampling, &profile, &bytes, ends_interval);
    else if (ends_interval)
        save_unsaved(sampling);
    if (had_problem != !!sampling->status.history_problem[0])
        send_status(sampling, NULL);
}

static void save_recordings(const struct store *store, const struct recordings *recordings)
{
    AUTO_VECTOR byte_vector text = {0};
    recordings_format(recordings, &text);
    CLEANUP(user_rights_release) struct user_rights rights;
    int result =
        user_rights_assume(&rights)
            ?: store_write_file(store, RECORDINGS_FILE, (struct span){text.items, text.count});
    if (result < 0)
        log_warning("cannot save the list of recordings: %s", strerror(-result));
}

static int take_wishes(struct sampling *sampling)
{
    struct wish wish;
    struct recordings recordings;
    bool wants_status = false;
    bool wants_saving = false;
    int result = 0;
    for (int i = 0; i < WISHES_AT_ONCE && result != -EAGAIN && result != -EPIPE; i++) {
        if ((result = link_receive(sampling->link->socket, &wish, sizeof(wish), false, NULL)) < 0)
            continue;
        if (wish.kind == WISH_STATUS) {
            sampling->status.status_serial = wish.serial;
            wants_status = true;
        } else if (wish.kind == WISH_PIECE) {
            sampling->wished_piece = wish.serial;
        } else if (wish.kind == WISH_SAVE_RECORDINGS) {
            recordings = wish.recordings;
            wants_saving = true;
        }
    }
    if (wants_saving && sampling->store)
        save_recordings(sampling->store, &recordings);
    if (wants_status)
        send_status(sampling, NULL);
    return result == -EPIPE ? result : 0;
}

/* Intervals end at round times, so that the chart's steps are whole files. */
static void begin_interval(struct sampling *sampling)
{
    int64_t elapsed = clock_read(CLOCK_REALTIME) % sampling->interval;
    sampling->interval_end = clock_read(CLOCK_MONOTONIC) + sampling->interval - elapsed;
}

static int64_t next_piece_at(const struct sampling *sampling)
{
    if (sampling->wished_piece != sampling->status.piece_serial)
        return MIN(sampling->interval_end, sampling->last_piece_at + LEAST_PAUSE_BETWEEN_PIECES);
    int64_t latest = sampling->last_piece_at + LONGEST_PIECE;
    return sampling->interval_end < latest + SECOND ? sampling->interval_end : latest;
}

static int run(struct sampling *sampling)
{
    for (int64_t deaf_until = 0;;) {
        bool listens = clock_read(CLOCK_MONOTONIC) >= deaf_until;
        int64_t due = next_piece_at(sampling);
        enum session_event event =
            session_wait(sampling->session, listens ? due : MIN(due, deaf_until),
                         listens ? sampling->link->socket : -1);
        if (event == SESSION_OVER)
            return 0;
        if (event == SESSION_READABLE && take_wishes(sampling) < 0)
            return -EPIPE;
        int64_t now = clock_read(CLOCK_MONOTONIC);
        if (event == SESSION_READABLE)
            deaf_until = now + LEAST_PAUSE;
        if (event != SESSION_HEAVY && now < next_piece_at(sampling))
            continue;
        bool ends_interval = now >= sampling->interval_end;
        if (ends_interval)
            begin_interval(sampling);
        take_piece(sampling, ends_interval);
        /* Naming a new binary takes memory that would otherwise stay with the process. */
        if (ends_interval)
            malloc_trim(0);
    }
}

int serve_sample(struct session *session, const struct link *link, struct store *store,
                 int64_t interval)
{
    struct sampling sampling = {.session = session,
                                .link = link,
                                .store = store,
                                .interval = interval,
                                .last_piece_at = clock_read(CLOCK_MONOTONIC)};
    CLEANUP(profile_deinit) struct profile empty;
    session_init_profile(session, &empty);
    snprintf(sampling.status.sample_type, sizeof(sampling.status.sample_type), "%s",
             values_type(&empty, values_default_column(&empty)));
    profile_init(&sampling.unsaved);
    begin_interval(&sampling);
    send_status(&sampling, NULL);

    int result = run(&sampling);
    take_wishes(&sampling);
    session_stop(session);
    take_piece(&sampling, true);
    profile_deinit(&sampling.unsaved);
    return result;
}
