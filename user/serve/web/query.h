/* A request's parameters. Unknown ones are ignored, as Go's server does. */
#pragma once

#include <event2/http.h>
#include <event2/keyvalq_struct.h>

#include "base/log.h"
#include "history/piece.h"
#include "profile/moment.h"

enum {
    DEFAULT_SECONDS = 30,
    MOST_SECONDS = 300,
};

struct moment_range {
    struct moment from;
    struct moment to;
};

struct query {
    struct evkeyvalq parameters; /* points into itself, so a query cannot be moved */
    int64_t now;
    int64_t seconds; /* 0 if not given */
    struct moment_range range;
    struct moment_range base;
    u64_vector pids;
    text_vector names; /* of processes or threads */
    text_vector processes;
    text_vector services;
    text_vector cgroups;
};

/* Call query_deinit whatever the result. */
int query_init(struct query *query, struct evhttp_request *request, struct error *error);
void query_deinit(struct query *query);

/* "" if it is not given. */
const char *query_text(const struct query *query, const char *name);

static inline bool moment_range_is_given(struct moment_range range)
{
    return range.from.kind != MOMENT_UNSET || range.to.kind != MOMENT_UNSET;
}

/* The result ends no later than the request came, unless history is `held` beyond that. */
int query_resolve(const struct query *query, struct moment_range range, struct stretch held,
                  struct stretch *resolved, struct error *error);

/* A sum_selector for `pid`, `comm`, `process`, `service` and `cgroup`. */
bool query_selects(const void *query, const struct profile *profile, uint32_t labels);
/* What that selection needs of a summary. */
enum exactness query_exactness(const struct query *query);

/* NULL if it is not given. */
const char *query_sample_type(const struct query *query);
