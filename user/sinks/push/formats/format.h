/*
 * A store's protocol: how some series become the body of one HTTP request.
 *
 * To add one, write a file here, list it in push_options.c, and teach tests/e2e/support/store.py
 * to read it.
 */
#pragma once

#include "sinks/push/http/client.h"
#include "sinks/push/series.h"

/* One part in one request. */
struct push_item {
    const struct series_part *part;
    uint8_t id[16]; /* random, and the same each time that it is sent */
    bool has_failed;
};

typedef VECTOR(struct push_item) push_item_vector;

struct push_format {
    const char *name;
    const char *route;
    const char *content_type;
    bool is_gzipped;          /* whether the body is to be compressed as a whole */
    const char *first_string; /* see series.h */
    void (*encode)(const push_item_vector *items, byte_vector *body);
    /*
     * For a store that can take part of a request; may be NULL. The items come marked as the status
     * says. Returns the store's reason, to be freed, if it is not the body as it stands.
     */
    char *(*read_answer)(const struct http_answer *answer, push_item_vector *items);
};

extern const struct push_format pyroscope_format;
extern const struct push_format parca_format;
extern const struct push_format otlp_format;
