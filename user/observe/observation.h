/*
 * An observer at work, on a thread of its own. Calls may come from any one thread at a time.
 *
 * A target can make a read of its memory hang. An observer that does not answer is given up, so
 * that it costs only its own recordings.
 */
#pragma once

#include "observe/observer.h"

struct observation;

/* The options must outlive it. */
int observation_start(const struct observer *observer, const struct capture_options *options,
                      struct observation **observation, struct error *error);
/* The first starts the last look, and the second also waits for it. Both may be repeated. */
void observation_ask_to_stop(struct observation *observation);
void observation_stop(struct observation *observation);
/* Fails if the whole run did. Accepts NULL. */
int observation_finish(struct observation *observation, struct error *error);

/* Everything since the last call. The caller destroys it. */
struct recording *observation_take(struct observation *observation);

/* Adds its counts, and its duration if there is none yet. */
void observation_add_stats(struct observation *observation, struct capture_stats *stats);
