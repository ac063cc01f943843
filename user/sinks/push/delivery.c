#include "sinks/push/delivery.h"

#include <errno.h>
#include <event2/event.h>
#include <sys/param.h>

#include "base/clock.h"
#include "profile/formats/gzip.h"

#define FIRST_PAUSE (500 * MILLISECOND)
#define LONGEST_PAUSE (15 * SECOND)
#define LONGEST_RETRY_AFTER (3600 * SECOND)
#define PAUSE_BETWEEN_WARNINGS (60 * SECOND)

enum {
    AWAITED_ATTEMPTS = 4,
    MOST_DOUBLINGS = 8,
};

int delivery_init(struct delivery *delivery, const struct push_options *options,
                  struct push_status *status, struct error *error)
{
    *delivery = (struct delivery){
        .options = options,
        .status = status,
        .client = {.url = &options->url, .tenant = options->tenant, .timeout = options->timeout},
        .splitter = {.fixed = &options->labels,
                     .most_series = options->most_series,
                     .first_string = options->format->first_string},
        .bookmark.file = -1,
    };
    struct http_client *client = &delivery->client;
    int result = 0;
    if (options->token_path)
        result = credentials_read_bearer(&client->credentials, options->token_path, error);
    if (options->basic_path)
        result = credentials_read_basic(&client->credentials, options->basic_path, error);
    if (result == 0 && options->url.is_secure)
        result = tls_create(options->authorities_path, &client->tls, error);
    return result;
}

void delivery_deinit(struct delivery *delivery)
{
    http_client_deinit(&delivery->client);
    series_splitter_deinit(&delivery->splitter);
    bookmark_deinit(&delivery->bookmark);
}

/* The request itself is at fault, so sending it again cannot help. */
static bool is_refusal(int status)
{
    return status == 400 || status == 413 || status == 415 || status == 422;
}

/* Any other failure lasts until someone changes a setting. */
static bool may_pass(int status)
{
    return status == 408 || status == 429 || status >= 500;
}

static const char *advice_for(int status)
{
    if (status / 100 == 3)
        return " (a redirect, which is not followed; give the final URL)";
    if (status == 401 || status == 403)
        return " (check the credentials and --push-tenant)";
    return status == 404 || status == 405 ? " (check the URL and --push-format)" : "";
}

static void read_answer(const struct delivery *delivery, struct http_answer *answer,
                        push_item_vector *items, struct error *error)
{
    const struct push_format *format = delivery->options->format;
    vector_for_each(item, items)
        item->has_failed = !http_is_success(answer->status);
    AUTO_FREE char *decoded = format->read_answer ? format->read_answer(answer, items) : NULL;
    char *reason = decoded ?: (char *)answer->body.items;
    credentials_hide(&delivery->client.credentials, reason);
    int length = answer->status / 100 == 3 ? 0 : (int)MIN(strcspn(reason, "\r\n"), 500);
    error_describe(error, "it answered %d%s%s%.*s", answer->status, advice_for(answer->status),
                   length ? ": " : "", length, reason);
}

enum outcome {
    DELIVERED,
    REFUSED,
    MISDIRECTED, /* a setting is wrong, here or at the store */
    DELAYED,
};

/* Leaves in `items` those that are still to be sent. */
static enum outcome attempt(struct delivery *delivery, push_item_vector *items,
                            int64_t *retry_after, struct error *error)
{
    const struct push_format *format = delivery->options->format;
    AUTO_VECTOR byte_vector plain = {0};
    AUTO_VECTOR byte_vector packed = {0};
    format->encode(items, &plain);
    struct http_message message = {
        format->content_type, format->is_gzipped, {plain.items, plain.count}};
    if (format->is_gzipped) {
        gzip_compress(message.body, &packed);
        message.body = (struct span){packed.items, packed.count};
    }
    CLEANUP(http_answer_deinit) struct http_answer answer;
    int result = http_client_post(&delivery->client, &message, &answer, error);
    if (result < 0)
        return result == -EPROTO ? MISDIRECTED : DELAYED;
    delivery->status->bytes += message.body.size;
    *retry_after = MIN(answer.retry_after, LONGEST_RETRY_AFTER);
    read_answer(delivery, &answer, items, error);

    bool is_final = http_is_success(answer.status) || is_refusal(answer.status);
    bool has_failed = false;
    size_t kept = 0;
    vector_for_each(item, items) {
        has_failed |= item->has_failed;
        if (item->has_failed && !is_final)
            items->items[kept++] = *item;
        else
            vector_push(&delivery->bookmark.parts, item->part->identity);
    }
    if (TAKE(items->count, kept) != kept)
        bookmark_save(&delivery->bookmark);
    if (is_final)
        return has_failed ? REFUSED : DELIVERED;
    return may_pass(answer.status) ? DELAYED : MISDIRECTED;
}

int64_t random_up_to(int64_t limit)
{
    uint64_t random;
    evutil_secure_rng_get_bytes(&random, sizeof(random));
    return (int64_t)(random % (limit + 1));
}

/* Hosts that failed together must not come back together. Time spent waiting counts. */
static void back_off(struct delivery *delivery, int64_t began_at, int64_t retry_after)
{
    int64_t pause = MIN(FIRST_PAUSE << MIN(delivery->failures, MOST_DOUBLINGS), LONGEST_PAUSE);
    int64_t jitter = random_up_to(pause / 2);
    int64_t allowed_at = clock_read(CLOCK_MONOTONIC) + retry_after + (retry_after ? jitter : 0);
    delivery->resume_at = MAX(began_at + pause - jitter, allowed_at);
    delivery->failures++;
    delivery->status->failures++;
}

static void warn(struct delivery *delivery, const struct error *error)
{
    int64_t now = clock_read(CLOCK_MONOTONIC);
    if (delivery->is_awaited ||
        (delivery->warned_at && now - delivery->warned_at < PAUSE_BETWEEN_WARNINGS))
        return;
    log_warning("cannot push to %s, and will keep trying: %s", delivery->options->url.shown,
                error->message);
    delivery->warned_at = now;
    delivery->owes_good_news = true;
}

static bool runs_out_of_patience(const struct delivery *delivery, enum outcome outcome,
                                 int64_t retry_after)
{
    return delivery->is_awaited &&
           (outcome == MISDIRECTED || delivery->failures >= AWAITED_ATTEMPTS ||
            retry_after > delivery->options->timeout);
}

static int send_request(struct delivery *delivery, push_item_vector *items, int64_t deadline,
                        struct error *error)
{
    for (;;) {
        http_client_pause(&delivery->client, delivery->resume_at - clock_read(CLOCK_MONOTONIC));
        if (clock_read(CLOCK_REALTIME) > deadline)
            return error_set(error, -ETIME, "it is older than --push-max-age");
        int64_t began_at = clock_read(CLOCK_MONOTONIC);
        int64_t retry_after = 0;
        size_t count = items->count;
        enum outcome outcome = attempt(delivery, items, &retry_after, error);
        if (items->count < count)
            delivery->failures = 0;
        if (outcome == DELIVERED && TAKE(delivery->owes_good_news, false))
            log_info("pushing to %s works again", delivery->options->url.shown);
        if (outcome == DELIVERED || outcome == REFUSED)
            return outcome == REFUSED ? -EBADMSG : 0;
        back_off(delivery, began_at, retry_after);
        if (runs_out_of_patience(delivery, outcome, retry_after))
            return -ETIME;
        warn(delivery, error);
    }
}

/* Takes as many parts as one request holds, from `*next` on. */
static void fill_request(const struct delivery *delivery, const series_part_vector *parts,
                         size_t *next, push_item_vector *items)
{
    for (size_t size = 0; *next < parts->count; ++*next) {
        struct push_item item = {.part = &parts->items[*next]};
        if (bookmark_has_part(&delivery->bookmark, item.part->identity))
            continue;
        size += item.part->pprof.count;
        if (items->count && size > LARGEST_PART)
            return;
        evutil_secure_rng_get_bytes(item.id, sizeof(item.id));
        vector_push(items, item);
    }
}

int delivery_send(struct delivery *delivery, const struct profile *profile, int64_t deadline,
                  struct error *error)
{
    CLEANUP(series_parts_deinit) series_part_vector parts = {0};
    series_split(&delivery->splitter, profile, &parts);
    delivery->status->series = delivery->splitter.last_seen.count;
    if (atomic_exchange(&delivery->status->folded_series, delivery->splitter.folded) == 0 &&
        delivery->splitter.folded)
        log_warning("there are more series than --push-max-series allows; the rest are pushed "
                    "as " SERIES_OTHER);
    int verdict = 0;
    for (size_t next = 0; next < parts.count && verdict != -ETIME;) {
        AUTO_VECTOR push_item_vector items = {0};
        fill_request(delivery, &parts, &next, &items);
        struct error cause;
        int result = items.count ? send_request(delivery, &items, deadline, &cause) : 0;
        if (result < 0)
            verdict = error_set(error, result, "%s", cause.message);
    }
    return verdict;
}
