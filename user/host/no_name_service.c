/*
 * A static glibc would load the host's name-service libraries, which may be of another version, and
 * crash. Only libevent's client side refers to these, and bpfprof does not use it.
 */
#include <netdb.h>
#include <stddef.h>

#ifdef BPFPROF_STATIC

#pragma GCC diagnostic ignored "-Wunused-parameter"

int getaddrinfo(const char *name, const char *service, const struct addrinfo *hints,
                struct addrinfo **result)
{
    return EAI_FAIL;
}

void freeaddrinfo(struct addrinfo *list)
{
}

struct protoent *getprotobynumber(int protocol)
{
    return NULL;
}

struct servent *getservbyname(const char *name, const char *protocol)
{
    return NULL;
}

#endif
