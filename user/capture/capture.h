/*
 * A running capture. Its own thread drains the kernel's rings, so nothing that the caller does,
 * however slow, can make them overflow. Calls may come from any one thread at a time.
 */
#pragma once

#include "base/log.h"
#include "capture/options.h"
#include "capture/stats.h"
#include "profile/recording_draft.h"

struct capture;

/* Sampling has begun when it returns. The options must outlive the capture. */
int capture_start(const struct capture_options *options, struct capture **capture,
                  struct error *error);
/* Ends sampling and unloads everything. What was sampled can still be taken. May be repeated. */
void capture_stop(struct capture *capture);
void capture_destroy(struct capture *capture);

/* Everything sampled since the last call. The caller destroys it. */
struct recording *capture_take(struct capture *capture);
/* A copy of what the next recording has gained since `drafted`. The caller destroys it. */
struct recording *capture_draft(struct capture *capture, struct drafted_values *drafted);

/* Readable once the recording holds so many files or so much memory that it should be taken. */
int capture_heavy_descriptor(const struct capture *capture);

/* Whether a PID or TID that was a target still is. Only while sampling. */
bool capture_lists_id(const struct capture *capture, pid_t id);

struct capture_stats capture_read_stats(struct capture *capture);

/* Loads the BPF programs with every runtime and unloads them, to see whether this kernel accepts
 * them. */
int capture_probe(const struct capture_options *options, struct error *error);
