/*
 * LLVM's text sample profile, for `clang -fprofile-sample-use`. pprof has no field for
 * discriminators, so they are read from the binaries; where one is not here, a warning says so.
 */
#pragma once

#include <stdio.h>

#include "views/source/source.h"
#include "views/view.h"

int llvm_sample_write(const struct view *view, struct sources *sources, FILE *stream);

/* Whether any sample is in code that the format can describe. */
bool llvm_sample_has_lines(const struct profile *profile);
