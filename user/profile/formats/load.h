/* Reads a profile in any format that bpfprof takes, and says what anything else is instead. */
#pragma once

#include "base/cursor.h"
#include "base/log.h"
#include "profile/profile.h"

/* Gzipped or not. `profile` is fresh, and the caller frees it. */
int profile_parse(struct span bytes, struct profile *profile, struct error *error);

/* The same from a file, where "-" is standard input. The message starts with the path. */
int profile_load(const char *path, struct profile *profile, struct error *error);
