/* The text of `perf script` as a profile, with a sample type for each event. */
#pragma once

#include "base/cursor.h"
#include "base/log.h"
#include "profile/profile.h"

/* `profile` is fresh. -ENOEXEC, which leaves it so, means that the text is of another form. */
int perf_script_read(struct span text, struct profile *profile, struct error *error);
