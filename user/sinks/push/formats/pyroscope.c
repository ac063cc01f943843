/* Grafana Pyroscope's push.v1.PusherService, by the Connect protocol. */
#include "profile/formats/gzip.h"
#include "profile/formats/protobuf.h"
#include "sinks/push/formats/format.h"

enum {
    REQUEST_SERIES = 1,
    SERIES_LABEL = 1,
    SERIES_SAMPLE = 2,
    PAIR_NAME = 1,
    PAIR_VALUE = 2,
    SAMPLE_PROFILE = 1,
    SAMPLE_ID = 2,
};

struct uuid {
    char text[37];
};

static struct uuid uuid_of(const struct push_item *item)
{
    struct uuid uuid;
    char *at = uuid.text;
    for (size_t i = 0; i < sizeof(item->id); i++)
        at += sprintf(at, "%s%02x", i == 4 || i == 6 || i == 8 || i == 10 ? "-" : "", item->id[i]);
    return uuid;
}

static void put_label(byte_vector *body, const char *name, const char *value)
{
    size_t pair = protobuf_begin(body, SERIES_LABEL);
    protobuf_text(body, PAIR_NAME, name);
    protobuf_text(body, PAIR_VALUE, value);
    protobuf_end(body, pair);
}

static void encode(const push_item_vector *items, byte_vector *body)
{
    vector_for_each(item, items) {
        const struct series_part *part = item->part;
        size_t series = protobuf_begin(body, REQUEST_SERIES);
        put_label(body, "__name__", series_metric_name(&part->profile));
        /* Or allocations are taken to be running totals, as Go's are. */
        put_label(body, "__delta__", "false");
        vector_for_each(label, &part->labels)
            put_label(body, label->key, label->value);
        AUTO_VECTOR byte_vector packed = {0};
        gzip_compress((struct span){part->pprof.items, part->pprof.count}, &packed);
        size_t sample = protobuf_begin(body, SERIES_SAMPLE);
        protobuf_bytes(body, SAMPLE_PROFILE, (struct span){packed.items, packed.count});
        protobuf_text(body, SAMPLE_ID, uuid_of(item).text);
        protobuf_end(body, sample);
        protobuf_end(body, series);
    }
}

/* It limits each series by itself, stores the others, and gives the IDs of those that failed. */
static char *read_answer(const struct http_answer *answer, push_item_vector *items)
{
    const char *text = (const char *)answer->body.items;
    if (!strstr(text, "push series with index"))
        return NULL;
    bool names_any = false;
    vector_for_each(item, items)
        names_any |= !!strstr(text, uuid_of(item).text);
    vector_for_each(item, items)
        item->has_failed &= !names_any || strstr(text, uuid_of(item).text);
    return NULL;
}

const struct push_format pyroscope_format = {
    .name = "pyroscope",
    .route = "/push.v1.PusherService/Push",
    .content_type = "application/proto",
    /*
     * Pyroscope guesses a language from the first string that suggests one. If that is Go, it takes
     * deep stacks to be cut off, and grafts other stacks' callers onto them. This one says Rust.
     */
    .first_string = "core.rs",
    .encode = encode,
    .read_answer = read_answer,
};
