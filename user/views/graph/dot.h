/* The call graph in Graphviz's language. */
#pragma once

#include <stdio.h>

#include "views/view.h"

/* `node_count` is 0 for the default. */
int dot_write(const struct view *view, size_t node_count, FILE *stream);
