#include "sinks/push/http/credentials.h"

#include <ctype.h>
#include <errno.h>

#include "base/file.h"
#include "base/text.h"

enum {
    LARGEST_FILE = 16384
};

/* Editors add a byte-order mark, and ends of lines. */
static int read_one_line(const char *path, char **line, struct error *error)
{
    static const char mark[] = "\uFEFF";
    AUTO_VECTOR byte_vector contents = {0};
    int result = file_read_path(path, LARGEST_FILE, &contents);
    if (result < 0)
        return error_set(error, result, "cannot read %s: %s", path, strerror(-result));
    AUTO_VECTOR byte_vector converted = {0};
    struct span text = text_as_utf8((struct span){contents.items, contents.count}, &converted);
    if (text.size >= strlen(mark) && memcmp(text.data, mark, strlen(mark)) == 0)
        text = span_from(text, strlen(mark));
    while (text.size && isspace(text.data[text.size - 1]))
        text.size--;
    bool is_line = text.size;
    for (size_t i = 0; i < text.size; i++)
        is_line = is_line && !iscntrl(text.data[i]);
    if (!is_line)
        return error_set(error, -EINVAL, "%s must hold one line of text", path);
    *line = must_format("%.*s", (int)text.size, (const char *)text.data);
    return 0;
}

int credentials_read_bearer(struct credentials *credentials, const char *path, struct error *error)
{
    int result = read_one_line(path, &credentials->secret, error);
    if (result < 0)
        return result;
    if (strchr(credentials->secret, ' '))
        return error_set(error, -EINVAL, "%s must hold the token alone, with no spaces", path);
    credentials->authorization = must_format("Bearer %s", credentials->secret);
    return 0;
}

int credentials_read_basic(struct credentials *credentials, const char *path, struct error *error)
{
    AUTO_FREE char *line = NULL;
    int result = read_one_line(path, &line, error);
    if (result < 0)
        return result;
    const char *colon = strchr(line, ':');
    if (!colon)
        return error_set(error, -EINVAL, "%s must hold USER:PASSWORD", path);
    AUTO_FREE char *encoded = text_base64((struct span){(const uint8_t *)line, strlen(line)});
    credentials->authorization = must_format("Basic %s", encoded);
    credentials->secret = must_strdup(colon[1] ? colon + 1 : line);
    return 0;
}

void credentials_deinit(struct credentials *credentials)
{
    free(credentials->authorization);
    free(credentials->secret);
}

static void hide(const char *secret, char *text)
{
    for (char *at = text; (at = strstr(at, secret)); at += strlen(secret))
        memset(at, '*', strlen(secret));
}

void credentials_hide(const struct credentials *credentials, char *text)
{
    if (!credentials->authorization)
        return;
    hide(strchr(credentials->authorization, ' ') + 1, text);
    hide(credentials->secret, text);
}
