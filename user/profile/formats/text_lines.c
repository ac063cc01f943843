#include "profile/formats/text_lines.h"

#include <ctype.h>
#include <errno.h>
#include <sys/param.h>

#include "base/memory.h"

enum {
    QUOTED_LENGTH = 40,
    LONGEST_NUMBER = 40,
};

/* Besides spaces: a byte-order mark, also where files were joined, and DOS's end-of-file mark. */
static const char *const padding[] = {" ", "\t", "\f", "\x1a", "\u00a0", "\ufeff"};

bool span_starts_with(struct span text, const char *prefix)
{
    return text.size >= strlen(prefix) && memcmp(text.data, prefix, strlen(prefix)) == 0;
}

bool span_contains(struct span text, const char *part)
{
    return text.size && memmem(text.data, text.size, part, strlen(part));
}

bool take_prefix(struct span *text, const char *prefix)
{
    if (!span_starts_with(*text, prefix))
        return false;
    *text = span_from(*text, strlen(prefix));
    return true;
}

bool take_suffix(struct span *text, const char *suffix)
{
    size_t length = strlen(suffix);
    if (text->size < length || memcmp(text->data + text->size - length, suffix, length) != 0)
        return false;
    text->size -= length;
    return true;
}

bool take_padding(struct span *text)
{
    for (size_t i = 0; i < ARRAY_COUNT(padding); i++)
        if (take_suffix(text, padding[i]))
            return true;
    return false;
}

static struct span trim_start(struct span text)
{
    for (size_t i = 0; i < ARRAY_COUNT(padding);)
        i = take_prefix(&text, padding[i]) ? 0 : i + 1;
    return text;
}

struct span span_trim(struct span text)
{
    while (take_padding(&text))
        continue;
    return trim_start(text);
}

bool lines_next(struct text_lines *lines)
{
    struct span *rest = &lines->rest;
    while (rest->size) {
        size_t length = 0;
        while (length < rest->size && rest->data[length] != '\n' && rest->data[length] != '\r')
            length++;
        lines->starts_with_tab = rest->data[0] == '\t';
        lines->line = span_trim(span_slice(*rest, 0, length));
        *rest = span_from(*rest, length);
        if (!take_prefix(rest, "\r\r\n") && !take_prefix(rest, "\r\n"))
            *rest = span_from(*rest, rest->size > 0);
        lines->number++;
        if (lines->line.size)
            return true;
    }
    return false;
}

bool lines_next_content(struct text_lines *lines)
{
    while (lines_next(lines))
        if (lines->line.data[0] != '#')
            return true;
    return false;
}

int lines_refuse(const struct text_lines *lines, struct error *error, int code,
                 const char *complaint)
{
    struct span line = lines->line;
    size_t skipped = line.size > QUOTED_LENGTH ? line.size - QUOTED_LENGTH : 0;
    return error_set(error, code, "line %zu (\"%s%.*s\") %s", lines->number, skipped ? "..." : "",
                     (int)(line.size - skipped), (const char *)line.data + skipped, complaint);
}

int lines_refuse_depth(const struct text_lines *lines, struct error *error)
{
    return error_set(error, -E2BIG, "line %zu has more than %d frames", lines->number, MOST_FRAMES);
}

struct span take_word(struct span *text)
{
    struct span rest = trim_start(*text);
    size_t length = 0;
    while (length < rest.size && !isblank(rest.data[length]))
        length++;
    *text = trim_start(span_from(rest, length));
    return span_slice(rest, 0, length);
}

bool take_token(struct span *text, const char *token)
{
    struct span rest = trim_start(*text);
    if (!take_prefix(&rest, token))
        return false;
    *text = rest;
    return true;
}

static bool take_number(struct span *text, int base, uint64_t *number)
{
    struct span rest = trim_start(*text);
    if (!rest.size || !isxdigit(rest.data[0]))
        return false;
    char digits[LONGEST_NUMBER] = "";
    memcpy(digits, rest.data, MIN(rest.size, sizeof(digits) - 1));
    char *end;
    errno = 0;
    uint64_t value = strtoull(digits, &end, base);
    if (errno || end == digits || end == digits + sizeof(digits) - 1)
        return false;
    *number = value;
    *text = span_from(rest, end - digits);
    return true;
}

bool take_decimal(struct span *text, int64_t *number)
{
    struct span rest = *text;
    bool is_negative = take_token(&rest, "-");
    uint64_t value;
    if (!take_number(&rest, 10, &value) || value > INT64_MAX)
        return false;
    *number = is_negative ? -(int64_t)value : (int64_t)value;
    *text = rest;
    return true;
}

bool take_hex(struct span *text, uint64_t *number)
{
    return take_number(text, 16, number);
}

bool take_line_number(struct span *place, uint32_t *number)
{
    const uint8_t *colon = place->size ? memrchr(place->data, ':', place->size) : NULL;
    if (!colon)
        return false;
    struct span digits = span_from(*place, colon + 1 - place->data);
    uint64_t value;
    if (!take_number(&digits, 10, &value) || digits.size || value > UINT32_MAX)
        return false;
    *number = value;
    place->size = colon - place->data;
    return true;
}

void drop_offset(struct span *name)
{
    struct span rest = *name;
    while (rest.size && isxdigit(rest.data[rest.size - 1]))
        rest.size--;
    if (take_suffix(&rest, "+0x"))
        *name = rest;
}
