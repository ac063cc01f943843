/*
 * Makes a profile smaller by merging its rarest samples into more general ones. Totals stay exact.
 *
 * A rare sample first loses the labels that tell one run from another (PID, thread, a program's
 * own). If it is still rare among its like, it moves to its caller, and so on up. What is rare even
 * at the root ends in the stack THIN_REST.
 */
#pragma once

#include "profile/profile.h"

#define THIN_REST "[rare stacks]"

/* `result` is fresh. It gets at most `most_samples` samples, or one, and none has a time. */
void profile_thin(struct profile *result, const struct profile *source, size_t most_samples);
