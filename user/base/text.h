/* Makes text from a target safe to show. */
#pragma once

#include <stddef.h>

/* The length of the valid UTF-8 character at the start of a string, or 0 if there is none. */
size_t text_character_length(const char *text);

/* Replaces, in place, control characters and bytes that are not UTF-8 with '?'. */
char *text_make_printable(char *text);
