#include "views/text/fit.h"

#include <stdbool.h>
#include <unistr.h>
#include <uniwidth.h>

#include "base/text.h"
#include "base/vector.h"

#define ELLIPSIS ".."

enum {
    ELLIPSIS_WIDTH = sizeof(ELLIPSIS) - 1,
    TAB_WIDTH = 4,
    DEEPEST_KEPT_NESTING = 2,
    LONGEST_COLLAPSED = 16384,
};

static size_t length_at(const char *text)
{
    size_t length = text_character_length(text);
    return length ? length : 1;
}

static ucs4_t code_at(const char *text)
{
    ucs4_t code = '?';
    u8_strmbtouc(&code, (const uint8_t *)text);
    return code;
}

/* Line separators, what reorders the text around it, and what XML forbids. */
static bool is_disruptive(ucs4_t code)
{
    return (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069) ||
           code == 0xfffe || code == 0xffff;
}

static size_t width_at(const char *character)
{
    int width = uc_width(code_at(character), "UTF-8");
    return width < 0 || !*character ? 1 : width;
}

size_t fit_width(const char *text)
{
    size_t width = 0;
    for (; *text; text += length_at(text))
        width += width_at(text);
    return width;
}

static char *printable_copy(const char *text)
{
    char *copy = text_make_printable(must_strdup(text));
    for (char *at = copy; *at; at += length_at(at))
        if (is_disruptive(code_at(at)))
            memset(at, '?', length_at(at));
    return copy;
}

/* Takes the text. `tail` is how many of the columns go to its end. */
static char *shorten(char *text, size_t width, size_t tail)
{
    size_t remaining = fit_width(text);
    if (remaining <= width)
        return text;
    const char *ellipsis = width > ELLIPSIS_WIDTH ? ELLIPSIS : "";
    width -= strlen(ellipsis);
    tail = tail < width ? tail : width;

    const char *at = text;
    for (size_t used = 0; used + width_at(at) <= width - tail; at += length_at(at)) {
        used += width_at(at);
        remaining -= width_at(at);
    }
    int head_length = at - text;
    for (; *at && (remaining > tail || !width_at(at)); at += length_at(at))
        remaining -= width_at(at);
    char *result = must_format("%.*s%s%s", head_length, text, ellipsis, at);
    free(text);
    return result;
}

char *fit_text(const char *text, size_t width)
{
    return shorten(printable_copy(text), width, 0);
}

char *fit_path(const char *path, size_t width)
{
    return shorten(printable_copy(path), width, width);
}

/*
 * Brackets that follow no name, as in "(anonymous namespace)", Go's ".(*T)" and Rust's "<T as U>"
 * and "::<impl T>", are part of the name. Rust puts "::" before a function's arguments too.
 */
static bool opens_arguments(const char *name, const char *at)
{
    if (!strchr("<([", *at) || at == name)
        return false;
    return at[-1] == ':' ? *at == '<' && !starts_with(at, "<impl ") : !strchr(" .<([", at[-1]);
}

/* Where the brackets that open at `at` close, if they hold arguments. */
static const char *arguments_end(const char *name, const char *at)
{
    if (!opens_arguments(name, at))
        return NULL;
    for (int depth = 0; *at; at++) {
        depth += strchr("<([", *at) != NULL;
        depth -= strchr(">)]", *at) && at[-1] != '-';
        if (depth == 0)
            return at;
    }
    return NULL;
}

/* Empties the brackets that are nested more than `kept` deep. */
static char *collapse(const char *name, int kept)
{
    VECTOR(char) result = {0};
    const char *open_until[DEEPEST_KEPT_NESTING + 1];
    int depth = 0;
    for (const char *at = name; *at; at++) {
        vector_push(&result, *at);
        if (depth && at >= open_until[depth - 1])
            depth--;
        const char *end = arguments_end(name, at);
        if (end && depth < kept) {
            open_until[depth++] = end;
        } else if (end && end - at > ELLIPSIS_WIDTH + 1) {
            vector_append(&result, ELLIPSIS, ELLIPSIS_WIDTH);
            at = end - 1;
        }
    }
    vector_push(&result, '\0');
    return result.items;
}

char *fit_name(const char *name, size_t width)
{
    char *text = printable_copy(name);
    /* Unbalanced brackets make the search for their ends quadratic. */
    for (int kept = DEEPEST_KEPT_NESTING;
         kept >= 0 && fit_width(text) > width && strlen(text) < LONGEST_COLLAPSED; kept--) {
        AUTO_FREE char *longer = text;
        text = collapse(longer, kept);
    }
    return shorten(text, width, width * 3 / 5);
}

char *fit_source(const char *line, size_t width)
{
    AUTO_VECTOR VECTOR(char) expanded = {0};
    for (; *line; line++)
        do
            vector_push(&expanded, *line == '\t' ? ' ' : *line);
        while (*line == '\t' && expanded.count % TAB_WIDTH);
    vector_push(&expanded, '\0');
    return fit_text(expanded.items, width);
}
