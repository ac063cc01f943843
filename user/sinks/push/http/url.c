#include "sinks/push/http/url.h"

#include <errno.h>
#include <event2/http.h>
#include <string.h>

#include "base/memory.h"

enum {
    HTTP_PORT = 80,
    HTTPS_PORT = 443,
};

static void free_parts(struct evhttp_uri **parts)
{
    if (*parts)
        evhttp_uri_free(*parts);
}

static char *join_route(const char *path, const char *route)
{
    size_t length = strlen(path);
    while (length && path[length - 1] == '/')
        length--;
    size_t route_length = strlen(route);
    bool has_route =
        length >= route_length && strncmp(path + length - route_length, route, route_length) == 0;
    return must_format("%.*s%s", (int)length, path, has_route ? "" : route);
}

int url_init(struct url *url, const char *text, const char *route, struct error *error)
{
    *url = (struct url){0};
    CLEANUP(free_parts) struct evhttp_uri *parts = evhttp_uri_parse(text);
    const char *scheme = parts ? evhttp_uri_get_scheme(parts) : NULL;
    const char *host = parts ? evhttp_uri_get_host(parts) : NULL;
    url->is_secure = scheme && strcasecmp(scheme, "https") == 0;
    if (!scheme || !host || !*host || (!url->is_secure && strcasecmp(scheme, "http") != 0))
        return error_set(error, -EINVAL,
                         "expected a URL such as http://pyroscope:4040 or https://HOST");
    if (evhttp_uri_get_userinfo(parts))
        return error_set(error, -EINVAL,
                         "any user can read a command line, so put USER:PASSWORD in a file, and "
                         "give --push-basic-file");
    bool is_bracketed = *host == '[';
    url->host = must_format("%.*s", (int)strlen(host) - 2 * is_bracketed, host + is_bracketed);
    int port = evhttp_uri_get_port(parts);
    url->port = port >= 0 ? port : url->is_secure ? HTTPS_PORT : HTTP_PORT;
    url->authority = port >= 0 ? must_format("%s:%d", host, port) : must_strdup(host);
    AUTO_FREE char *path = join_route(evhttp_uri_get_path(parts) ?: "", route);
    const char *query = evhttp_uri_get_query(parts);
    url->target = must_format("%s%s%s", path, query ? "?" : "", query ?: "");
    url->shown = must_format("%s://%s%s", scheme, url->authority, path);
    return 0;
}

void url_deinit(struct url *url)
{
    free(url->host);
    free(url->authority);
    free(url->target);
    free(url->shown);
}
