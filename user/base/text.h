/* Text from a target or a file: matching it, decoding it, and making it safe to show. */
#pragma once

#include "base/cursor.h"
#include "base/vector.h"

static inline bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* NULL if the text does not start so. */
static inline const char *after_prefix(const char *text, const char *prefix)
{
    return starts_with(text, prefix) ? text + strlen(prefix) : NULL;
}

#define PREFIXES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Of a list that PREFIXES made, or of none. */
bool starts_with_any(const char *text, const char *const *prefixes);

/*
 * The bytes themselves, unless they start with the byte-order mark of UTF-16, which PowerShell's
 * redirection writes. Then the result lies in `converted`, which starts empty.
 */
struct span text_as_utf8(struct span bytes, byte_vector *converted);

/* The length of the valid UTF-8 character at the start of a string, or 0 if there is none. */
size_t text_character_length(const char *text);

/* Replaces, in place, control characters and bytes that are not UTF-8 with '?'. */
char *text_make_printable(char *text);

/* The caller frees it. */
char *text_base64(struct span bytes);
