/* Folded stacks, as flamegraph.pl reads them: "root;...;leaf count", sorted, a line a stack. */
#pragma once

#include <stdio.h>

#include "profile/profile.h"

/* `column` indexes the sample types. */
int folded_write(const struct profile *profile, size_t column, FILE *stream);
