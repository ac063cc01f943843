/* Has Graphviz's `dot` draw the call graph. Under sudo it runs as the invoking user. */
#pragma once

#include <stdio.h>

#include "base/log.h"
#include "views/view.h"

/* Whether it can be run. The message says what to install. */
int graphviz_check(struct error *error);

/* As SVG. What `dot` complains of goes to standard error. */
int graphviz_write(const struct view *view, size_t node_count, FILE *stream);
