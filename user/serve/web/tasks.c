#include "serve/web/tasks.h"

#include <errno.h>
#include <math.h>
#include <sys/param.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "history/activity.h"
#include "history/range.h"
#include "profile/formats/load.h"
#include "profile/formats/pprof.h"
#include "profile/merge.h"
#include "serve/web/metrics.h"
#include "views/amount.h"
#include "views/html/html.h"

enum {
    SUM_MEMORY = 10 << 20,
};

static int load(const struct job *job, const struct history *history, struct moment_range range,
                struct sum_options options, struct profile *profile,
                struct range_shortfall *shortfall, struct error *error)
{
    const struct query *query = &job->query;
    options.memory_limit = SUM_MEMORY;
    options.wanted = query_selects;
    options.context = query;
    struct range_request request = {job->window, options, query_exactness(query),
                                    query_sample_type(query)};
    if (!request.time.end &&
        query_resolve(query, range, history_span(history), &request.time, error) < 0)
        return HTTP_BADREQUEST;
    int result = range_load(history, &request, profile, shortfall, error);
    return result == 0 ? HTTP_OK : result == -ENODATA ? HTTP_NOTFOUND : HTTP_INTERNAL;
}

static int write_pprof(const struct job *job, FILE *stream, struct error *error)
{
    CLEANUP(history_deinit) struct history history;
    job_open_history(job, &history);
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile);
    /* Stores scrape windows. A range is for a person, who wants the detail. */
    const struct sum_options limits = {.fits_stores = true, .fits_burst = job->window.end != 0};
    int status = load(job, &history, job->query.range, limits, &profile, NULL, error);
    if (status != HTTP_OK)
        return status;
    const struct pprof_write_options options = {.gzip = true};
    return pprof_write(&profile, &options, stream) < 0 ? HTTP_INTERNAL : HTTP_OK;
}

static int write_page(const struct profile *profile, const struct profile *base, const char *title,
                      FILE *stream)
{
    const struct html_options options = {.title = *title ? title : NULL};
    return html_write(profile, base, &options, stream) < 0 ? HTTP_INTERNAL : HTTP_OK;
}

/* Rounding errors are carried along, so that the many small values do not all vanish. */
static void scale_values(struct profile *profile, double factor)
{
    size_t width = profile->sample_types.count;
    for (size_t column = 0; column < width; column++) {
        double carried = 0;
        for (size_t at = column; at < profile->values.count; at += width) {
            double exact = (double)profile->values.items[at] * factor + carried;
            profile->values.items[at] = llround(exact);
            carried = exact - (double)profile->values.items[at];
        }
    }
}

/* Two dragged ranges are never equally long, and their rates are what should be compared. */
static int write_diff(struct profile *profile, struct profile *base, const char *name, FILE *stream,
                      struct error *error)
{
    if (profile_align(profile, base, error) < 0)
        return HTTP_UNPROCESSABLE;
    if (profile->duration == base->duration || base->duration <= 0)
        return write_page(profile, base, name, stream);
    AUTO_FREE char *title =
        must_format("%s (base scaled from %s to %s)", name, amount_of_time(base->duration).text,
                    amount_of_time(profile->duration).text);
    scale_values(base, (double)profile->duration / (double)base->duration);
    base->duration = profile->duration;
    return write_page(profile, base, title, stream);
}

/* For the title, since the profile's comments are a click away. */
static char *describe_shortfall(const char *whose, const struct range_shortfall *shortfall)
{
    AUTO_FREE char *files = must_format(", %zu unusable file%s", shortfall->unusable_files,
                                        shortfall->unusable_files == 1 ? "" : "s");
    if (shortfall->uncovered || shortfall->unusable_files)
        return must_format(" (%s%s missing%s)", whose, amount_of_time(shortfall->uncovered).text,
                           shortfall->unusable_files ? files : "");
    return shortfall->is_widened ? must_format(" (%swidened to whole summaries)", whose)
                                 : must_strdup("");
}

static int write_view(const struct job *job, FILE *stream, struct error *error)
{
    const struct query *query = &job->query;
    CLEANUP(history_deinit) struct history history;
    job_open_history(job, &history);
    CLEANUP(profile_deinit) struct profile profile;
    CLEANUP(profile_deinit) struct profile base;
    profile_init(&profile);
    profile_init(&base);
    bool has_base = moment_range_is_given(query->base);
    const struct sum_options options = {.keeps_time = !has_base};
    struct range_shortfall shortfall = {0};
    struct range_shortfall base_shortfall = {0};
    int status = load(job, &history, query->range, options, &profile, &shortfall, error);
    if (status == HTTP_OK && has_base)
        status = load(job, &history, query->base, options, &base, &base_shortfall, error);
    if (status != HTTP_OK)
        return status;
    struct utsname machine = {.nodename = ""};
    uname(&machine);
    const char *name = query_text(query, "name");
    AUTO_FREE char *own_note = describe_shortfall("", &shortfall);
    AUTO_FREE char *base_note = describe_shortfall("base: ", &base_shortfall);
    AUTO_FREE char *title =
        must_format("%s%s%s", *name ? name : machine.nodename, own_note, base_note);
    return has_base ? write_diff(&profile, &base, title, stream, error)
                    : write_page(&profile, NULL, title, stream);
}

static int write_upload(const struct job *job, FILE *stream, struct error *error)
{
    struct evbuffer *body = evhttp_request_get_input_buffer(exchange_request(job->exchange));
    struct span bytes = {evbuffer_pullup(body, -1), evbuffer_get_length(body)};
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile);
    if (profile_parse(bytes, &profile, error) < 0)
        return HTTP_UNPROCESSABLE;
    return write_page(&profile, NULL, query_text(&job->query, "name"), stream);
}

static int write_activity(const struct job *job, FILE *stream, struct error *error)
{
    CLEANUP(history_deinit) struct history history;
    job_open_history(job, &history);
    const struct query *query = &job->query;
    struct activity_request request = {
        .finest_step = roundup(job->web->options->interval, MILLISECOND),
        .sample_type = query_sample_type(query),
        .pinned = query_text(query, query->services.count ? "service" : "process")};
    if (query_resolve(query, query->range, history_span(&history), &request.range, error) < 0)
        return HTTP_BADREQUEST;
    activity_write_json(&history, &request, stream);
    return HTTP_OK;
}

static int write_metrics(const struct job *job, FILE *stream,
                         __attribute__((unused)) struct error *error)
{
    metrics_write(job->web, stream);
    return HTTP_OK;
}

const struct task scrape_task = {LANE_SCRAPE, PPROF_TYPE, NEEDS_PIECE, 0, write_pprof};
const struct task range_task = {LANE_QUERY, PPROF_TYPE, NEEDS_PIECE, 0, write_pprof};
const struct task view_task = {LANE_QUERY, HTML_TYPE, NEEDS_PIECE, 0, write_view};
const struct task upload_task = {LANE_QUERY, HTML_TYPE, NEEDS_NOTHING, 0, write_upload};
const struct task activity_task = {LANE_CHART, "application/json", NEEDS_PIECE, SECOND,
                                   write_activity};
const struct task metrics_task = {LANE_NONE, "text/plain; version=0.0.4; charset=utf-8",
                                  NEEDS_STATUS, SECOND / 4, write_metrics};
