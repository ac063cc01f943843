/*
 * Profiles of Go processes, which the sampler's inspector takes. Those that the home page asked for
 * are kept in memory, until newer ones need the room.
 */
#pragma once

#include "serve/inspector.h"
#include "serve/web/http.h"

struct web;

struct kept_profile {
    int64_t time; /* Unix milliseconds; also its ID */
    struct inspection_request request;
    char *process;
    byte_vector bytes;
};

/* All zeroes is an empty one. */
struct go_profiles {
    VECTOR(struct awaited_inspection *) awaited;
    VECTOR(struct kept_profile) kept; /* oldest first */
};

/* Returns false if Go has no profile of that name. */
bool go_profiles_get(struct web *web, struct exchange *exchange, const char *name);

/* The home page's routes. */
void go_profiles_list(struct web *web, struct exchange *exchange);
void go_profiles_take(struct web *web, struct exchange *exchange);
void go_profiles_view(struct web *web, struct exchange *exchange);
void go_profiles_download(struct web *web, struct exchange *exchange);

/* For when the inspector's socket is readable. Fails as link_receive does. */
int go_profiles_hear(struct web *web);
