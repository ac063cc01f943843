/* Folded stacks, as flamegraph.pl reads them: "root;...;leaf count", sorted, a line a stack. */
#pragma once

#include <stdio.h>

#include "views/view.h"

/* With a base, a line has two counts, before and after, as difffolded.pl writes them. */
int folded_write(const struct view *view, FILE *stream);
