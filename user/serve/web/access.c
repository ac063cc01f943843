#include "serve/web/access.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <resolv.h>
#include <sys/utsname.h>

#include "base/file.h"

enum {
    LONGEST_TOKEN = 4096
};

void access_deinit(struct access *access)
{
    free(TAKE(access->token, NULL));
    vector_deinit(&access->hosts);
}

int access_read_token(struct access *access, const char *path, struct error *error)
{
    AUTO_VECTOR byte_vector contents = {0};
    int result = file_read_path(path, LONGEST_TOKEN, &contents);
    if (result < 0)
        return error_set(error, result, "cannot read the token in %s: %s", path, strerror(-result));
    while (contents.count && isspace(contents.items[contents.count - 1]))
        contents.items[--contents.count] = '\0';
    bool is_word = contents.count;
    vector_for_each(byte, &contents)
        is_word = is_word && isgraph(*byte);
    if (!is_word)
        return error_set(error, -EINVAL,
                         "%s must hold one word of ASCII; make one with 'openssl rand -hex 32'",
                         path);
    access->token = (char *)TAKE(contents.items, NULL);
    return 0;
}

static const char *header(struct evhttp_request *request, const char *name)
{
    return evhttp_find_header(evhttp_request_get_input_headers(request), name);
}

static bool header_is(struct evhttp_request *request, const char *name, const char *value)
{
    return strcmp(header(request, name) ?: "", value) == 0;
}

static bool is_our_host(const struct access *access, const char *authority)
{
    bool is_bracketed = *authority == '[';
    authority += is_bracketed;
    AUTO_FREE char *name =
        must_format("%.*s", (int)strcspn(authority, is_bracketed ? "]" : ":"), authority);
    struct in6_addr address;
    struct utsname machine;
    if (inet_pton(is_bracketed ? AF_INET6 : AF_INET, name, &address) == 1 ||
        strcasecmp(name, "localhost") == 0 ||
        (uname(&machine) == 0 && strcasecmp(name, machine.nodename) == 0))
        return true;
    vector_for_each(allowed, &access->hosts)
        if (strcasecmp(name, *allowed) == 0)
            return true;
    return false;
}

/* Following a link is allowed: the page that had the link learns nothing from it. */
static bool comes_from_another_site(struct evhttp_request *request, const char *host)
{
    const char *origin = header(request, "Origin");
    const char *authority = origin ? strstr(origin, "://") : NULL;
    if (origin)
        return !authority || strcasecmp(authority + strlen("://"), host) != 0;
    if (!header(request, "Sec-Fetch-Site") || header_is(request, "Sec-Fetch-Site", "none") ||
        header_is(request, "Sec-Fetch-Site", "same-origin"))
        return false;
    return evhttp_request_get_command(request) != EVHTTP_REQ_GET ||
           !header_is(request, "Sec-Fetch-Dest", "document");
}

/* Takes the same time wherever they differ. */
static bool is_token(const char *token, const char *offered)
{
    size_t length = strlen(token);
    size_t offered_length = strlen(offered);
    volatile unsigned difference = length != offered_length;
    for (size_t i = 0; i < offered_length; i++)
        difference |= (unsigned char)(offered[i] ^ token[i % length]);
    return !difference;
}

static const char *after_scheme(const char *credentials, const char *scheme)
{
    size_t length = strlen(scheme);
    if (!credentials || strncasecmp(credentials, scheme, length) != 0)
        return NULL;
    return credentials + length + strspn(credentials + length, " ");
}

bool access_takes_credentials(const struct access *access, const char *credentials)
{
    const char *token = access->token;
    if (!token)
        return true;
    const char *bearer = after_scheme(credentials, "Bearer ");
    if (bearer)
        return is_token(token, bearer);
    const char *basic = after_scheme(credentials, "Basic ") ?: "";
    AUTO_FREE char *user_and_password = must_calloc(strlen(basic) + 1, 1);
    if (b64_pton(basic, (uint8_t *)user_and_password, strlen(basic)) < 0)
        return false;
    const char *colon = strchr(user_and_password, ':');
    return colon && is_token(token, colon + 1);
}

int access_check(const struct access *access, struct evhttp_request *request, bool needs_token,
                 struct error *error)
{
    const char *host = header(request, "Host") ?: "";
    if (!is_our_host(access, host))
        return error_set(error, HTTP_FORBIDDEN,
                         "this server does not answer to the Host '%.100s'; use its address, or "
                         "start it with --allow-host NAME",
                         host);
    if (comes_from_another_site(request, host))
        return error_set(error, HTTP_FORBIDDEN, "requests from other sites' pages are refused");
    if (needs_token && !access_takes_credentials(access, header(request, "Authorization")))
        return error_set(error, HTTP_UNAUTHORIZED,
                         "give the token as 'Authorization: Bearer TOKEN', or as the password of "
                         "any user");
    return 0;
}
