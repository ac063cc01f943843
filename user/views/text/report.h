/* The text report: a summary, services, waits, functions and lines; or calls, or source. */
#pragma once

#include <stdio.h>

#include "views/source/source.h"
#include "views/tables/choice.h"
#include "views/totals.h"

struct text_options {
    struct table_choice tables;
    const char *list; /* a pattern: annotate these functions instead of printing the tables */
    const char *disassemble; /* the same, for their instructions */
    unsigned width;          /* 0 for no limit */
    bool color;
    struct sources *sources;
};

int text_write(const struct view *view, const struct text_options *options, FILE *stream);
/* Only the tables of states and of waiting places. */
void text_summarize_waits(const struct view *view, const struct text_options *options,
                          FILE *stream);
/* Only the table of what grew, or of the callers of the one function that was counted. */
void text_summarize_stacks(const struct totals *totals, const struct text_options *options,
                           FILE *stream);
