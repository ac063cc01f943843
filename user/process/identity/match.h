/* --match: which processes a regular expression chooses. */
#pragma once

#include "base/cursor.h"
#include "profile/pattern.h"

struct process_match {
    struct pattern pattern;
    char *own_arguments;
};

/* Without an expression, every process matches. */
void process_match_init(struct process_match *match, const char *expression);
void process_match_deinit(struct process_match *match);

/* By its command line, its service or its name. */
bool process_matches(const struct process_match *match, struct span arguments, const char *service,
                     const char *task_name);
