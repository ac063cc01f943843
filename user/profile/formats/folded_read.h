/*
 * Folded stacks, "root;...;leaf count", as stackcollapse scripts write them and as editors then
 * save them: with any line ending, a byte-order mark, UTF-16, blank lines, comments or stray
 * spaces.
 */
#pragma once

#include "base/cursor.h"
#include "base/log.h"
#include "profile/profile.h"

/* `profile` is fresh. -ENOEXEC means that not one line is a folded stack. */
int folded_read(struct span bytes, struct profile *profile, struct error *error);
