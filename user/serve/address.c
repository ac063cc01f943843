#include "serve/address.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <stdint.h>
#include <string.h>

#include "base/memory.h"

enum {
    BACKLOG = 128
};

static bool parse_host(char *host, in_port_t port, struct address *address)
{
    size_t length = strlen(host);
    if (!length) {
        address->ipv6 = (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = port};
        return true;
    }
    if (host[0] == '[' && host[length - 1] == ']') {
        host[length - 1] = '\0';
        address->ipv6 = (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = port};
        return inet_pton(AF_INET6, host + 1, &address->ipv6.sin6_addr) == 1;
    }
    address->ipv4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = port};
    const char *numeric = strcmp(host, "localhost") == 0 ? "127.0.0.1" : host;
    return inet_pton(AF_INET, numeric, &address->ipv4.sin_addr) == 1;
}

int address_parse(const char *text, struct address *address, struct error *error)
{
    AUTO_FREE char *host = must_strdup(text);
    char *colon = strrchr(host, ':');
    if (colon && isdigit((unsigned char)colon[1])) {
        char *end;
        unsigned long port = strtoul(colon + 1, &end, 10);
        *colon = '\0';
        if (!*end && port <= UINT16_MAX && parse_host(host, htons(port), address))
            return 0;
    }
    return error_set(error, -EINVAL,
                     "expected an IP address and a port, such as 127.0.0.1:6060 or [::1]:6060");
}

static bool is_ipv6(const struct address *address)
{
    return address->any.sa_family == AF_INET6;
}

struct address_text address_format(const struct address *address)
{
    char host[INET6_ADDRSTRLEN] = "";
    struct address_text result;
    if (is_ipv6(address))
        snprintf(result.text, sizeof(result.text), "[%s]:%u",
                 inet_ntop(AF_INET6, &address->ipv6.sin6_addr, host, sizeof(host)),
                 ntohs(address->ipv6.sin6_port));
    else
        snprintf(result.text, sizeof(result.text), "%s:%u",
                 inet_ntop(AF_INET, &address->ipv4.sin_addr, host, sizeof(host)),
                 ntohs(address->ipv4.sin_port));
    return result;
}

bool address_is_loopback(const struct address *address)
{
    if (is_ipv6(address))
        return IN6_IS_ADDR_LOOPBACK(&address->ipv6.sin6_addr);
    return ntohl(address->ipv4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

static int open_socket(const struct address *address)
{
    return socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

int address_listen(struct address *address, struct error *error)
{
    AUTO_CLOSE int listener = open_socket(address);
    /* On a kernel without IPv6, every address is every IPv4 address. */
    if (listener < 0 && errno == EAFNOSUPPORT && is_ipv6(address) &&
        IN6_IS_ADDR_UNSPECIFIED(&address->ipv6.sin6_addr)) {
        address->ipv4 =
            (struct sockaddr_in){.sin_family = AF_INET, .sin_port = address->ipv6.sin6_port};
        listener = open_socket(address);
    }
    struct address_text wanted = address_format(address);
    socklen_t size = is_ipv6(address) ? sizeof(address->ipv6) : sizeof(address->ipv4);
    if (listener < 0 ||
        (is_ipv6(address) &&
         setsockopt(listener, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int)) < 0) ||
        setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
        bind(listener, &address->any, size) < 0 || listen(listener, BACKLOG) < 0 ||
        getsockname(listener, &address->any, &size) < 0)
        return error_set(error, -errno, "cannot listen on %s: %m; choose another with --listen",
                         wanted.text);
    return TAKE(listener, -1);
}
