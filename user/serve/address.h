/* Where to listen. Nothing here asks a resolver, so the static build needs none. */
#pragma once

#include <netinet/in.h>

#include "base/log.h"

struct address {
    union {
        struct sockaddr any;
        struct sockaddr_in ipv4;
        struct sockaddr_in6 ipv6;
    };
};

struct address_text {
    char text[INET6_ADDRSTRLEN + 8];
};

/* "127.0.0.1:6060", "[::1]:6060", "localhost:6060", or ":6060" for every address of both kinds. */
int address_parse(const char *text, struct address *address, struct error *error);
struct address_text address_format(const struct address *address);
bool address_is_loopback(const struct address *address);

/* Returns the socket, and fills in the port if it was 0. */
int address_listen(struct address *address, struct error *error);
