/* Text from a target or a file: decoding it, and making it safe to show. */
#pragma once

#include "base/cursor.h"
#include "base/vector.h"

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
