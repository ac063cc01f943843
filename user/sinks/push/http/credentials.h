/* What proves to a store who is pushing. Only the pusher ever holds it. */
#pragma once

#include "base/log.h"

/* All zeroes is "none". */
struct credentials {
    char *authorization; /* the header's value */
    char *secret;        /* the token or the password */
};

int credentials_read_bearer(struct credentials *credentials, const char *path, struct error *error);
/* The file holds USER:PASSWORD. */
int credentials_read_basic(struct credentials *credentials, const char *path, struct error *error);
void credentials_deinit(struct credentials *credentials);

/* Overwrites them wherever they occur, since a store's answer may quote the request. */
void credentials_hide(const struct credentials *credentials, char *text);
