/* Folded stacks, "root;...;leaf count", as stackcollapse scripts write them. */
#pragma once

#include "base/cursor.h"
#include "base/log.h"
#include "profile/profile.h"

/* `profile` is fresh. -ENOEXEC means that not one line is a folded stack. */
int folded_read(struct span text, struct profile *profile, struct error *error);
