/*
 * Source text for a profile's files. A profile can name any path, and what is shown may be sent
 * on, so a name alone is never enough. A file is read only if
 *
 *  - it lies in a directory that the user allowed, where it is also looked for by the tail of its
 *    recorded path; or
 *  - it has a source file's extension, and is known to be source: the profile was recorded by this
 *    very run, or a binary on this machine that the profile maps says it was built from that file.
 */
#pragma once

#include "views/source/code_finder.h"

struct source_options {
    text_vector directories; /* --source-path; each may be a list with colons */
    bool recorded_here;
};

struct sources;

/* Borrows both. Files are read when first asked for. */
struct sources *sources_create(const struct profile *profile, const struct source_options *options);
void sources_destroy(struct sources **sources);

/* `file` is a function's `file`. 0 if it cannot be found or may not be read. */
uint32_t sources_line_count(struct sources *sources, uint32_t file);

/* Raw bytes without the line's end, valid as long as `sources`; or NULL. Lines count from 1. */
const char *sources_line(struct sources *sources, uint32_t file, uint32_t line);
/* The same by a file's path, which the profile must name. */
const char *sources_line_at(struct sources *sources, const char *path, uint32_t line);

/* See code_finder_read. */
int sources_read_code(struct sources *sources, const u32_vector *locations, enum code_detail detail,
                      struct machine_code *code, struct error *error);
