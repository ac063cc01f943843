/*
 * TLS for the pusher, by OpenSSL. The certificate and the host's name are always verified.
 *
 * The ordinary build loads the library only here, because linking it would slow the start of every
 * other command.
 */
#pragma once

#include <event2/bufferevent.h>

#include "base/log.h"

struct tls;

/* Trusts the authorities in the file and no others, or the system's if it is NULL. */
int tls_create(const char *authorities_path, struct tls **tls, struct error *error);
void tls_destroy(struct tls *tls);

/* A stream that is not yet connected, and will accept only this host. */
struct bufferevent *tls_open(const struct tls *tls, struct event_base *base, const char *host);

/* Returns false if TLS is not why the stream failed. */
bool tls_explain(const struct tls *tls, struct bufferevent *stream, struct error *error);
