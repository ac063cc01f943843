/*
 * What --focus, --ignore and --list match function names with: an extended regular expression
 * found anywhere in the name, or else the whole name as it is, so that one can be pasted.
 */
#pragma once

#include <regex.h>
#include <stdbool.h>

#include "base/log.h"

struct pattern {
    const char *text; /* borrowed */
    bool is_compiled;
    regex_t compiled;
};

int pattern_init(struct pattern *pattern, const char *text, struct error *error);
void pattern_deinit(struct pattern *pattern);
bool pattern_matches(const struct pattern *pattern, const char *name);
/* A homonym's suffix counts only in a name that was pasted whole. */
bool pattern_matches_function(const struct pattern *pattern, const char *name, const char *suffix);
