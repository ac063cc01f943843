/*
 * Requests that are answered later. A job waits for its window to pass, then for the sampler to
 * hand over what it has, and then for a worker.
 *
 * A worker is a process forked for one job. It sees the web process's memory as it was, takes its
 * own back to the system, and is killed if the client leaves. Each lane has its own workers, so a
 * query over a day holds up neither a scrape nor the chart.
 */
#pragma once

#include "history/history.h"
#include "serve/web/query.h"
#include "serve/web/web.h"

enum lane {
    LANE_NONE, /* quick enough for the event loop */
    LANE_SCRAPE,
    LANE_CHART,
    LANE_QUERY,
};

struct task {
    enum lane lane;
    const char *content_type;
    enum {
        NEEDS_NOTHING,
        NEEDS_STATUS,
        NEEDS_PIECE,
    } needs;
    int64_t patience; /* how long it waits for that; 0 for as long as it takes */
    /* Returns an HTTP status. With any but HTTP_OK, the error is the answer. */
    int (*write)(const struct job *job, FILE *stream, struct error *error);
};

struct job {
    struct web *web;
    struct exchange *exchange;
    struct query query;
    struct stretch window; /* of a scrape */
    uint64_t client;
    char file_name[RECORDING_NAME_SIZE + 8]; /* set for a download */

    const struct task *task;
    enum {
        JOB_SLEEPING,
        JOB_AWAITING_SAMPLER,
        JOB_QUEUED,
        JOB_RUNNING,
    } state;
    struct event *timer;
    uint64_t serial;
    size_t worker;
    int output;
};

/* Returns NULL if it has refused the request. Otherwise job_begin must follow. */
struct job *job_create(struct web *web, struct exchange *exchange);
void job_begin(struct job *job, const struct task *task, int64_t delay);

/* For a task that runs in a worker. Call history_deinit afterwards. */
void job_open_history(const struct job *job, struct history *history);

/* For when the sampler has been heard from, and when a worker has exited. */
void jobs_advance(struct web *web);
void jobs_reap(struct web *web);
void jobs_refuse_all(struct web *web);

/* The start of the oldest window that is still to be answered, or INT64_MAX. */
int64_t jobs_oldest_window(const struct web *web);
