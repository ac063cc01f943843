/*
 * One run of sampling, from options to named profiles. `record`, `top` and `serve` share it.
 *
 *     session_start(&options, &session, &error);
 *     session_feed(session, sinks);
 *     status = session_finish(session);
 *
 * It blocks the signals of signals.h for good, and hears of them in session_wait, so start it
 * before any thread. A process forked earlier is not affected. Use it from one thread.
 */
#pragma once

#include "capture/stats.h"
#include "profile/profile.h"
#include "session/session_options.h"

struct session;

enum session_event {
    SESSION_TIME,
    SESSION_READABLE,
    SESSION_HEAVY, /* collect now, or descriptors and memory pile up */
    SESSION_OVER,  /* by a signal, the duration, or the targets' exit; it stays over */
};

/* The options must outlive the session. */
int session_start(struct session_options *options, struct session **session, struct error *error);

/* `until` is on CLOCK_MONOTONIC. `descriptor` is one of the caller's to watch too, or -1. */
enum session_event session_wait(struct session *session, int64_t until, int descriptor);

/* An empty profile with this session's sample types and period. */
void session_init_profile(const struct session *session, struct profile *profile);

/*
 * Names everything sampled since the last call and adds it to the profile, whose time and duration
 * grow to cover it. Successive calls meet exactly. Sampling goes on meanwhile.
 */
void session_collect(struct session *session, struct profile *profile);

/*
 * Names a copy of what session_collect would, less what earlier drafts of it had. The duration is
 * that of them all. Fails if the source takes no samples as time goes by.
 */
bool session_draft(struct session *session, bool starts_afresh, struct profile *profile);

/* Ends sampling, and asks a launched command that is still running to exit. */
void session_stop(struct session *session);

/* Whether a signal has come, as opposed to the end of the duration or of the targets. */
bool session_was_signalled(const struct session *session);

struct capture_stats session_stats(struct session *session);
const text_vector *session_advice(struct session *session);

/* Frees it, and waits for a launched command. Returns the exit status to pass on. Accepts NULL. */
int session_finish(struct session *session);
