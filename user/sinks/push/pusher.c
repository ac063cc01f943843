#include "sinks/push/pusher.h"

#include <errno.h>
#include <event2/dns.h>
#include <event2/event.h>
#include <malloc.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/prctl.h>

#include "base/clock.h"
#include "base/file.h"
#include "host/invoking_user.h"
#include "profile/formats/pprof.h"
#include "profile/moment.h"
#include "sandbox/confine.h"
#include "serve/history_files.h"
#include "serve/web/metrics.h"
#include "sinks/push/backlog.h"
#include "sinks/push/delivery.h"

#define LONGEST_DELAY (10 * SECOND)
#define PAUSE_BETWEEN_LOSS_REPORTS (60 * SECOND)

/* Losses of one kind that the log has yet to tell of. */
struct untold_loss {
    size_t count;
    int64_t told_at;     /* CLOCK_MONOTONIC, or 0 */
    struct error reason; /* of the latest */
};

struct pusher {
    const struct pusher_setup *setup;
    struct delivery delivery;
    struct backlog backlog;
    struct event *input;
    struct untold_loss losses[PUSH_LOSS_COUNT];
    bool is_sending;
    bool is_input_over;
};

static void tell_losses(struct pusher *pusher, bool is_last_chance)
{
    int64_t now = clock_read(CLOCK_MONOTONIC);
    for (struct untold_loss *loss = pusher->losses; loss < pusher->losses + PUSH_LOSS_COUNT;
         loss++) {
        if (!loss->count ||
            (!is_last_chance && loss->told_at && now - loss->told_at < PAUSE_BETWEEN_LOSS_REPORTS))
            continue;
        log_warning("%zu interval(s) will not reach %s: %s", TAKE(loss->count, 0),
                    pusher->setup->options->url.shown, loss->reason.message);
        loss->told_at = now;
    }
}

static void note_loss(struct pusher *pusher, enum push_loss kind, size_t count, const char *reason)
{
    pusher->setup->status->dropped[kind] += count;
    pusher->losses[kind].count += count;
    error_describe(&pusher->losses[kind].reason, "%s", reason);
}

static void publish(struct pusher *pusher)
{
    struct push_status *status = pusher->setup->status;
    tell_losses(pusher, false);
    status->waiting = backlog_count(&pusher->backlog) + pusher->is_sending;
    status->cpu_time = clock_read(CLOCK_PROCESS_CPUTIME_ID);
    status->resident_bytes = metrics_resident_bytes();
}

static void say_farewell(struct pusher *pusher)
{
    tell_losses(pusher, true);
    size_t left = backlog_count(&pusher->backlog) + pusher->is_sending;
    if (left && pusher->backlog.open)
        log_info("%zu interval(s) are left for the next start to push", left);
    else if (left)
        log_warning("%zu interval(s) were not pushed; with --dir, the next start would push them",
                    left);
}

static void run_out_of_time(__attribute__((unused)) int descriptor,
                            __attribute__((unused)) short events, void *pusher)
{
    say_farewell(pusher);
    _exit(EXIT_SUCCESS);
}

static int receive_piece(int socket, bool waits, struct pusher_message *message, byte_vector *bytes)
{
    AUTO_CLOSE int file = -1;
    int result = link_receive(socket, message, sizeof(*message), waits, &file);
    if (result < 0)
        return result;
    return lseek(file, 0, SEEK_SET) < 0 ? -errno : file_read_all(file, PROFILE_SIZE_LIMIT, bytes);
}

static void end_input(struct pusher *pusher)
{
    event_del(pusher->input);
    pusher->is_input_over = true;
    pusher->backlog.is_last_open = false;
    bool has_hope =
        pusher->delivery.resume_at < clock_read(CLOCK_MONOTONIC) + PUSHER_FAREWELL_SECONDS * SECOND;
    event_base_once(pusher->delivery.client.base, -1, EV_TIMEOUT, run_out_of_time, pusher,
                    &(struct timeval){.tv_sec = has_hope ? PUSHER_FAREWELL_SECONDS : 0});
}

static void take_input(int socket, __attribute__((unused)) short events, void *context)
{
    struct pusher *pusher = context;
    struct pusher_message message;
    AUTO_VECTOR byte_vector bytes = {0};
    int result = receive_piece(socket, false, &message, &bytes);
    if (result == -EPIPE)
        end_input(pusher);
    if (result == -EPIPE || result == -EAGAIN)
        return;
    struct piece piece = {.time = message.time, .bytes = {bytes.items, bytes.count}};
    size_t dropped = result < 0 ? 1 : backlog_add(&pusher->backlog, piece, message.ends_interval);
    if (dropped)
        note_loss(pusher, PUSH_BACKLOG_FULL, dropped,
                  result < 0 ? strerror(-result)
                             : "memory for the backlog is full; --dir would keep it");
    publish(pusher);
}

static void push_oldest(struct pusher *pusher)
{
    struct stretch time = pusher->backlog.intervals.items[0].time;
    int64_t deadline = time.end + pusher->setup->options->oldest;
    bool is_too_old = clock_read(CLOCK_REALTIME) > deadline;
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile);
    struct error error;
    int result = backlog_take(&pusher->backlog, is_too_old ? NULL : &profile, &error);
    if (result < 0) {
        note_loss(pusher, PUSH_NOT_IN_HISTORY, 1, error.message);
    } else {
        pusher->is_sending = true;
        result = is_too_old ? -ETIME : delivery_send(&pusher->delivery, &profile, deadline, &error);
        pusher->is_sending = false;
        if (result == -ETIME)
            note_loss(pusher, PUSH_TOO_OLD, 1, "they are older than --push-max-age");
        else if (result < 0)
            note_loss(pusher, PUSH_REFUSED, 1, error.message);
    }
    bookmark_advance(&pusher->delivery.bookmark, time.end);
    if (result == 0) {
        pusher->setup->status->intervals++;
        pusher->setup->status->pushed_until = time.end;
    }
}

static void resume(struct pusher *pusher)
{
    const struct pusher_setup *setup = pusher->setup;
    struct bookmark *bookmark = &pusher->delivery.bookmark;
    pusher->backlog.open = history_file_request;
    pusher->backlog.context = &setup->link.file_sockets[0];
    bookmark_init(bookmark, setup->schedule.bookmark_file);
    if (bookmark->until <= 0) {
        bookmark_advance(bookmark, setup->started_at);
        return;
    }
    int result =
        backlog_resume(&pusher->backlog, (struct stretch){bookmark->until, setup->started_at});
    if (result < 0 && result != -EPIPE)
        log_warning("cannot list the history, to push what is left in it: %s", strerror(-result));
    if (backlog_count(&pusher->backlog))
        log_info("catching up: %zu interval(s) since %s were not pushed",
                 backlog_count(&pusher->backlog), moment_format(bookmark->until).text);
}

/* Returns false, and has the event loop wake in time, while the oldest is to wait. */
static bool is_oldest_due(struct pusher *pusher, int64_t delay)
{
    int64_t left = pusher->backlog.intervals.items[0].time.end + delay - clock_read(CLOCK_REALTIME);
    /* More than the delay is left if the clock has been set back. */
    if (left <= 0 || left > delay || pusher->is_input_over)
        return true;
    struct timeval time = timeval_of(left);
    return event_base_loopexit(pusher->delivery.client.base, &time) < 0;
}

static int push_continually(struct pusher *pusher)
{
    struct event_base *base = pusher->delivery.client.base;
    pusher->backlog.size_limit = pusher->setup->schedule.backlog_size;
    if (pusher->setup->schedule.has_files)
        resume(pusher);
    pusher->input =
        event_new(base, pusher->setup->link.socket, EV_READ | EV_PERSIST, take_input, pusher);
    if (!pusher->input || event_add(pusher->input, NULL) < 0)
        return EXIT_FAILURE;
    /*
     * Every host's intervals end at the same round times, so each has a delay of its own. With a
     * whole interval of it, one would always be waiting.
     */
    int64_t delay = random_up_to(MIN(pusher->setup->schedule.interval / 4 * 3, LONGEST_DELAY));
    while (backlog_count(&pusher->backlog) || !pusher->is_input_over) {
        publish(pusher);
        if (backlog_count(&pusher->backlog) && is_oldest_due(pusher, delay)) {
            push_oldest(pusher);
            malloc_trim(0);
        } else {
            event_base_loop(base, EVLOOP_ONCE);
        }
    }
    say_farewell(pusher);
    return EXIT_SUCCESS;
}

static int push_once(struct pusher *pusher)
{
    const char *url = pusher->setup->options->url.shown;
    struct pusher_message message;
    AUTO_VECTOR byte_vector bytes = {0};
    int result = receive_piece(pusher->setup->link.socket, true, &message, &bytes);
    if (result == -EPIPE)
        return EXIT_FAILURE;
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile);
    struct error error;
    pusher->delivery.is_awaited = true;
    if (result < 0)
        error_describe(&error, "%s", strerror(-result));
    else
        result = pprof_read((struct span){bytes.items, bytes.count}, &profile, &error)
                     ?: delivery_send(&pusher->delivery, &profile, INT64_MAX, &error);
    if (result < 0)
        log_error("cannot push to %s: %s", url, error.message);
    else if (profile_sample_count(&profile))
        log_info("pushed to %s", url);
    else
        log_info("there are no samples to push");
    return result < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

static void log_from_library(__attribute__((unused)) int severity, const char *message)
{
    log_debug("libevent: %s", message);
}

/* Under sudo, no option may reach a file that the user could not. */
static int read_files_as_user(struct pusher *pusher, struct error *error)
{
    CLEANUP(user_rights_release) struct user_rights rights;
    int result = user_rights_assume(&rights);
    if (result < 0)
        return error_set(error, result, "cannot act as the user who ran sudo: %s",
                         strerror(-result));
    return delivery_init(&pusher->delivery, pusher->setup->options, pusher->setup->status, error);
}

static int prepare(struct pusher *pusher, struct error *error)
{
    const struct pusher_setup *setup = pusher->setup;
    /* A service manager signals every process. The parent ends this one, after its last piece. */
    signal(SIGTERM, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    prctl(PR_SET_NAME, "bpfprof-push", 0, 0, 0);
    int result = read_files_as_user(pusher, error);
    if (result < 0)
        return result;
    int kept[WORKER_COUNT + 2] = {setup->link.socket, setup->schedule.bookmark_file};
    memcpy(kept + 2, setup->link.file_sockets, sizeof(setup->link.file_sockets));
    confine_close_others(kept, ARRAY_COUNT(kept));
    if ((result = confine_drop_privileges("the pusher", error)) < 0)
        return result;
    confine_die_with(setup->parent);
    event_set_log_callback(log_from_library);
    evdns_set_log_fn(log_from_library);
    if (!(pusher->delivery.client.base = event_base_new()))
        return error_set(error, -ENOMEM, "the pusher cannot start its event loop");
    return 0;
}

int pusher_main(const struct pusher_setup *setup)
{
    struct pusher pusher = {.setup = setup};
    struct error error;
    if (prepare(&pusher, &error) < 0) {
        log_error("%s", error.message);
        return EXIT_FAILURE;
    }
    link_send(setup->link.socket, "", 1, -1);
    return setup->schedule.interval ? push_continually(&pusher) : push_once(&pusher);
}
