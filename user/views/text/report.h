/* The text report: a summary, processes, waits, functions and lines; or annotated source. */
#pragma once

#include <stdio.h>

#include "views/source/source.h"
#include "views/view.h"

struct text_options {
    unsigned rows;    /* 0 for 40 functions and 20 lines */
    const char *list; /* a pattern: annotate these functions instead of printing the tables */
    unsigned width;   /* 0 for no limit */
    bool color;
    struct sources *sources;
};

int text_write(const struct view *view, const struct text_options *options, FILE *stream);
