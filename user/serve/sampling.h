/*
 * The privileged half of `serve`. It names what has been sampled when an interval ends or the web
 * process wishes for it, hands that over as a piece, and writes each interval to the history.
 */
#pragma once

#include "history/store.h"
#include "serve/link.h"
#include "session/session.h"

/*
 * Runs until the session is over. `store` is NULL without --dir.
 * Fails with -EPIPE if the web process is gone, having saved what there was.
 */
int serve_sample(struct session *session, const struct link *link, struct store *store,
                 int64_t interval);
