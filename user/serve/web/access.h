/*
 * Who may ask. Any web page can make its visitor's browser send requests to loopback, and can point
 * a name of its own there, so the Host and the Origin are checked whether or not there is a token.
 */
#pragma once

#include <event2/http.h>

#include "base/log.h"
#include "base/vector.h"

#define ACCESS_CHALLENGE "Basic realm=\"bpfprof\""

enum {
    HTTP_UNAUTHORIZED = 401,
    HTTP_FORBIDDEN = 403,
};

struct access {
    char *token;       /* NULL for none */
    text_vector hosts; /* names to answer to, besides addresses, localhost and the host's own */
};

void access_deinit(struct access *access);
int access_read_token(struct access *access, const char *path, struct error *error);

/* `credentials` is the Authorization header, or NULL. */
bool access_takes_credentials(const struct access *access, const char *credentials);

/* Returns 0, or the HTTP status to refuse with. */
int access_check(const struct access *access, struct evhttp_request *request, bool needs_token,
                 struct error *error);
