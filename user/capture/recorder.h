/*
 * A running capture. Its own thread drains the kernel's rings, so nothing that the caller does,
 * however slow, can make them overflow. Calls may come from any one thread at a time.
 */
#pragma once

#include "base/log.h"
#include "capture/options.h"
#include "capture/stats.h"
#include "profile/recording.h"

struct recorder;

/* Sampling has begun when it returns. The options must outlive the recorder. */
int recorder_start(const struct capture_options *options, struct recorder **recorder,
                   struct error *error);
/* Ends sampling and unloads everything. What was sampled can still be taken. May be repeated. */
void recorder_stop(struct recorder *recorder);
void recorder_destroy(struct recorder *recorder);

/* Everything sampled since the last call. The caller destroys it. */
struct recording *recorder_take(struct recorder *recorder);

/* Readable once the recording holds so many files or so much memory that it should be taken. */
int recorder_heavy_descriptor(const struct recorder *recorder);

/* Whether a PID or TID that was a target still is. Only while sampling. */
bool recorder_lists_id(const struct recorder *recorder, pid_t id);

struct capture_stats recorder_stats(struct recorder *recorder);

/* Loads the BPF programs and unloads them, to see whether this kernel accepts them. */
int recorder_probe(const struct capture_options *options, struct error *error);
