/* A target's text in a given number of terminal columns. */
#pragma once

#include <stddef.h>

/* Follows the name of a function that is always inlined, where there is room. */
#define INLINED_MARK " (inlined)"

/* The columns that printable UTF-8 takes up. It does not depend on the locale. */
size_t fit_width(const char *text);

/*
 * These return a printable copy, for the caller to free, of at most `width` columns. ".." stands
 * for what was left out.
 */

/* Keeps the start. */
char *fit_text(const char *text, size_t width);
/* Keeps the end. */
char *fit_path(const char *path, size_t width);
/* Gives up parameters and template arguments first, and then the middle. */
char *fit_name(const char *name, size_t width);
/* Expands tabs too. */
char *fit_source(const char *line, size_t width);
