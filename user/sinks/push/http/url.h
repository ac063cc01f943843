/* Where a store is. */
#pragma once

#include "base/log.h"

struct url {
    bool is_secure;
    char *host; /* a name or an address, without brackets */
    int port;
    char *authority; /* for the Host header */
    char *target;    /* the path and the query */
    char *shown;     /* for messages: without the query, which may hold a key */
};

/* `route` is added unless the path ends with it. No message repeats the text. */
int url_init(struct url *url, const char *text, const char *route, struct error *error);
void url_deinit(struct url *url);
