#include "session/session.h"

#include <errno.h>
#include <poll.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "capture/capture.h"
#include "host/facts.h"
#include "host/host.h"
#include "host/urgency.h"
#include "observe/observation.h"
#include "process/identity/owners.h"
#include "sandbox/spawner.h"
#include "session/signals.h"
#include "session/survivors.h"
#include "session/target_hints.h"
#include "sources/source.h"
#include "symbols/namer.h"

/* For targets that no descriptor can watch. */
#define LIVENESS_INTERVAL (50 * MILLISECOND)

/* After Ctrl-C, naming that is nearly done may still finish. */
#define NAMING_GRACE SECOND

/* Events come in bursts, so they take more samples than time does to be placed as well. */
#define THINNED_RATE_FACTOR 10

struct session {
    struct session_options *options;
    struct capture *capture;         /* NULL if the source has no triggers */
    struct observation *observation; /* NULL if it has no observer */
    struct observation *of_runtimes[RUNTIME_COUNT];
    bool awaits_runtimes;
    bool has_started;
    struct namer *namer;
    struct owners *owners;
    struct launch launch;
    struct survivors survivors;
    int signals;
    int64_t deadline;
    int64_t unix_offset;
    bool is_over;
    bool has_stopped;
    bool was_signalled;
    struct drafted_values drafted;
    bool is_drafting;
    int64_t naming_ends_at;
    bool has_cut_naming;
    size_t exited_targets; /* they are waited for one after another */
    int target_exit;       /* a pidfd of the next, or -1 */
};

static bool should_stop_naming(void *context)
{
    struct session *session = context;
    if (session->is_drafting)
        return signals_have_come(session->signals);
    if (session->has_stopped && session->naming_ends_at == FOREVER && signals_have_interrupt())
        session->naming_ends_at = clock_read(CLOCK_MONOTONIC) + NAMING_GRACE;
    bool is_too_late = clock_read(CLOCK_MONOTONIC) > session->naming_ends_at;
    if (is_too_late && !TAKE(session->has_cut_naming, true))
        log_warning(
            "naming was interrupted; 'bpfprof symbolize' can add the names that are missing");
    return is_too_late;
}

static int prepare_source(struct session_options *options, struct error *error)
{
    struct capture_options *capture = &options->capture;
    capture->naming = &options->naming;
    if (capture->source->is_thinned && !options->has_rate)
        capture->rate *= THINNED_RATE_FACTOR;
    return capture->source->prepare ? capture->source->prepare(capture, error) : 0;
}

/*
 * Starts the observers of the runtimes that have been seen. Returns whether to ask again: without a
 * timeline, only the runtimes that were known at the start are worth it.
 */
static bool observe_runtimes(struct session *session)
{
    const struct capture_options *options = &session->options->capture;
    if (!session->options->observes_runtimes || !session->capture)
        return false;
    bool may_start_later = false;
    for (enum runtime_id id = 0; id < RUNTIME_COUNT; id++) {
        if (!runtime_observers[id] || session->of_runtimes[id])
            continue;
        if (capture_read_stats(session->capture).runtimes_seen >> id & 1)
            observation_start(runtime_observers[id], options, &session->of_runtimes[id], NULL);
        else
            may_start_later = options->is_timed;
    }
    return may_start_later;
}

static int start_source(struct session *session, struct error *error)
{
    struct session_options *options = session->options;
    struct capture_options *capture = &options->capture;
    struct host_request request = {capture->btf_path, options->force, capture->kernel_only,
                                   capture->user_only, capture->source->needs_kernel_btf};
    host_raise_limits();
    int result = (capture->source->triggers[0] ? host_prepare(&request, error) : 0)
                     ?: prepare_source(options, error);
    const struct source *source = capture->source;
    if (result == 0 && source->triggers[0])
        result = capture_start(capture, &session->capture, error);
    if (result == 0 && source->observer)
        result = observation_start(source->observer, capture, &session->observation, error);
    session->has_started = result == 0;
    session->awaits_runtimes = result == 0 && observe_runtimes(session);
    session->is_over = source_is_instant(source, capture);
    return result;
}

static int start(struct session *session, struct error *error)
{
    struct session_options *options = session->options;
    struct capture_options *capture = &options->capture;
    sigset_t original_signals;
    if ((session->signals = signals_block(&original_signals)) < 0)
        return error_set(error, -errno, "cannot watch for signals: %m");
    int result;
    if (options->launch.command) {
        if ((result =
                 launch_prepare(&session->launch, &options->launch, &original_signals, error)) < 0)
            return result;
        vector_push(&capture->targets.pids, session->launch.pid);
        capture->targets.launched_pid = session->launch.pid;
        capture->targets.launched_program = session->launch.program;
        capture->targets.follows_children = true;
    }
    /* Only now, or the command would inherit it. A reader that leaves must not end the run. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    urgency_start(capture->rate);
    if ((result = spawner_start()) < 0)
        return error_set(error, result, "cannot start the processes that read files: %s",
                         strerror(-result));
    if (!(session->owners = owners_create()))
        return host_explain_failure("open descriptors", -errno, error);
    capture->owners = options->naming.owners = session->owners;
    if ((result = start_source(session, error)) < 0)
        return result;
    session->deadline =
        capture->duration ? clock_read(CLOCK_MONOTONIC) + capture->duration : FOREVER;
    AUTO_FREE char *hint = hint_of_absent_targets(&capture->targets);
    if ((capture->targets.were_absent = hint))
        log_info("%s; waiting for one to start", hint);
    struct naming_options naming = options->naming;
    naming.should_stop = should_stop_naming;
    naming.stop_context = session;
    session->namer = namer_create(&naming);
    return options->launch.command ? launch_release(&session->launch, &options->launch, error) : 0;
}

int session_start(struct session_options *options, struct session **session, struct error *error)
{
    struct session *created = must_calloc(1, sizeof(*created));
    *created = (struct session){.options = options,
                                .signals = -1,
                                .target_exit = -1,
                                .naming_ends_at = FOREVER,
                                .unix_offset = clock_unix_offset()};
    int result = start(created, error);
    if (result < 0)
        session_finish(created);
    else
        *session = created;
    return result;
}

static bool has_exited(struct session *session, pid_t id, bool is_process)
{
    if (is_process && session->target_exit < 0)
        session->target_exit = syscall(SYS_pidfd_open, id, 0);
    if (session->target_exit >= 0)
        return poll(&(struct pollfd){.fd = session->target_exit, .events = POLLIN}, 1, 0) > 0;
    struct task_status status;
    /* Reading also fails when descriptors have run out. */
    return procfs_read_status(id, &status) < 0 ? kill(id, 0) < 0 && errno == ESRCH
                                               : status.state == 'Z';
}

static bool have_targets_exited(struct session *session)
{
    const struct capture_targets *targets = &session->options->capture.targets;
    const pid_vector *ids = targets->pids.count ? &targets->pids : &targets->tids;
    for (; session->exited_targets < ids->count; session->exited_targets++) {
        pid_t id = ids->items[session->exited_targets];
        /* An ID that has been reused is no longer listed. */
        if ((!session->capture || capture_lists_id(session->capture, id)) &&
            !has_exited(session, id, ids == &targets->pids))
            return false;
        close_descriptor(&session->target_exit);
    }
    bool has_survivors = session->launch.pid && session->capture &&
                         survivors_remain(&session->survivors, session->capture);
    return ids->count && !(has_survivors && session->options->capture.duration);
}

/* Returns whether one had come. */
static bool take_signal(struct session *session)
{
    struct signalfd_siginfo info;
    if (read(session->signals, &info, sizeof(info)) != sizeof(info))
        return false;
    session->was_signalled = true;
    /* The terminal's signals have reached the command too. */
    if (info.ssi_code == SI_KERNEL && info.ssi_signo == SIGINT)
        session->launch.ending_signal = SIGINT;
    else
        launch_end(&session->launch, info.ssi_signo == SIGHUP ? SIGHUP : SIGTERM);
    return true;
}

enum session_event session_wait(struct session *session, int64_t until, int descriptor)
{
    for (;;) {
        int64_t now = clock_read(CLOCK_MONOTONIC);
        if (session->is_over || take_signal(session) || now >= session->deadline ||
            have_targets_exited(session)) {
            session->is_over = true;
            return SESSION_OVER;
        }
        const struct capture_targets *targets = &session->options->capture.targets;
        session->awaits_runtimes = session->awaits_runtimes && observe_runtimes(session);
        bool must_look = session->awaits_runtimes ||
                         (session->target_exit < 0 && (targets->pids.count || targets->tids.count));
        int64_t wait = MAX(
            MIN(MIN(until, session->deadline) - now, must_look ? LIVENESS_INTERVAL : 3600 * SECOND),
            0);
        struct pollfd watched[] = {
            {.fd = descriptor, .events = POLLIN},
            {.fd = session->capture ? capture_heavy_descriptor(session->capture) : -1,
             .events = POLLIN},
            {.fd = session->signals, .events = POLLIN},
            {.fd = session->target_exit, .events = POLLIN},
            {.fd = owners_descriptor(session->owners), .events = POLLIN},
        };
        /* A signal of the caller's own, such as SIGWINCH, ends the wait early. */
        int ready = ppoll(watched, ARRAY_COUNT(watched),
                          &(struct timespec){wait / SECOND, wait % SECOND}, NULL);
        /* It refuses more descriptors than the limit, which someone may have lowered. */
        if (ready < 0 && errno == EINVAL)
            usleep(MIN(wait, LIVENESS_INTERVAL) / MICROSECOND);
        owners_look_up_noticed(session->owners);
        if (watched[1].revents)
            return SESSION_HEAVY;
        if (watched[0].revents)
            return SESSION_READABLE;
        if (ready < 0 || clock_read(CLOCK_MONOTONIC) >= until)
            return SESSION_TIME;
    }
}

void session_init_profile(const struct session *session, struct profile *profile)
{
    source_init_profile(&session->options->capture, profile);
}

/* Recordings of the same time lengthen the profile once. */
static void add_recording(struct session *session, struct recording *recording, bool lengthens,
                          struct profile *profile)
{
    /* One offset keeps recordings end to end. It moves only if the clock is set, or after sleep. */
    if (llabs(recording->unix_offset - session->unix_offset) > 10 * MILLISECOND)
        session->unix_offset = recording->unix_offset;
    recording->unix_offset = session->unix_offset;
    if (!profile->time)
        profile->time = recording->start + recording->unix_offset;
    if (lengthens)
        profile->duration += recording->end - recording->start;
    session->is_drafting = recording->is_draft;
    if (lengthens || interner_count(&recording->samples))
        namer_add(session->namer, recording, profile);
    vector_for_each(comment, &recording->comments)
        vector_push(&profile->comments,
                    profile_add_string(profile, interner_data(&recording->strings, *comment)));
    recording_destroy(recording);
}

void session_collect(struct session *session, struct profile *profile)
{
    const struct capture_options *options = &session->options->capture;
    struct recording *sampled = session->capture ? capture_take(session->capture) : NULL;
    struct recording *observed =
        session->observation ? observation_take(session->observation) : NULL;
    vector_deinit(&session->drafted.values);
    if (sampled)
        add_recording(session, sampled, true, profile);
    if (observed)
        add_recording(session, observed, !sampled && !source_is_instant(options->source, options),
                      profile);
    for (enum runtime_id id = 0; id < RUNTIME_COUNT; id++)
        if (session->of_runtimes[id])
            add_recording(session, observation_take(session->of_runtimes[id]), false, profile);
}

bool session_draft(struct session *session, bool starts_afresh, struct profile *profile)
{
    if (!session->capture)
        return false;
    if (starts_afresh)
        vector_deinit(&session->drafted.values);
    add_recording(session, capture_draft(session->capture, &session->drafted), true, profile);
    return true;
}

void session_stop(struct session *session)
{
    bool is_running = session->launch.pid && !has_exited(session, session->launch.pid, true);
    session->is_over = true;
    for (enum runtime_id id = 0; id < RUNTIME_COUNT; id++)
        if (session->of_runtimes[id])
            observation_ask_to_stop(session->of_runtimes[id]);
    if (session->observation)
        observation_ask_to_stop(session->observation);
    if (session->capture)
        capture_stop(session->capture);
    if (session->observation)
        observation_stop(session->observation);
    survivors_tell(&session->survivors, session->options->capture.duration);
    /* A signal that was sent twice, as `timeout` does, is not meant for the naming. */
    while (!session->has_stopped && take_signal(session))
        continue;
    session->has_stopped = true;
    if (is_running && !session->launch.ending_signal)
        launch_end(&session->launch, SIGTERM);
}

bool session_was_signalled(const struct session *session)
{
    return session->was_signalled;
}

struct capture_stats session_stats(struct session *session)
{
    struct capture_stats stats =
        session->capture ? capture_read_stats(session->capture) : (struct capture_stats){0};
    if (session->observation)
        observation_add_stats(session->observation, &stats);
    return stats;
}

const text_vector *session_advice(struct session *session)
{
    return namer_advice(session->namer);
}

/* Signals go on to the command for as long as it lingers. */
static void wait_for_command(struct session *session)
{
    pid_t pid = session->launch.pid;
    for (bool has_said = false; !has_exited(session, pid, true); take_signal(session)) {
        struct pollfd watched[] = {{.fd = session->signals, .events = POLLIN},
                                   {.fd = session->target_exit, .events = POLLIN}};
        if (poll(watched, ARRAY_COUNT(watched), 1000) == 0 && !TAKE(has_said, true))
            log_info("waiting for the command (process %d) to exit", pid);
    }
}

int session_finish(struct session *session)
{
    if (!session)
        return 0;
    if (session->has_started) {
        session_stop(session);
        if (session->launch.pid)
            wait_for_command(session);
    }
    capture_destroy(session->capture);
    struct error error;
    for (enum runtime_id id = 0; id < RUNTIME_COUNT; id++)
        if (observation_finish(session->of_runtimes[id], &error) < 0)
            log_warning("%s", error.message);
    bool has_failed = observation_finish(session->observation, &error) < 0;
    if (has_failed)
        log_error("%s", error.message);
    int status = launch_wait(&session->launch) ?: has_failed;
    vector_deinit(&session->drafted.values);
    namer_destroy(session->namer);
    owners_destroy(session->owners);
    urgency_stop();
    close_descriptor(&session->signals);
    close_descriptor(&session->target_exit);
    free(session);
    return status;
}
