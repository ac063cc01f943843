/* A flame graph as a plain picture: no script, heaviest first, with tooltips. */
#pragma once

#include <stdio.h>

#include "views/view.h"

/* With a base, widths are the profile's and colours show the change. */
int svg_write(const struct view *view, FILE *stream);
