/* Whether a perf map or a jitdump, which anybody may have planted, is its process's own. */
#pragma once

#include "files/opener.h"

/* NULL if it is, and otherwise why not. The process's start time is since the epoch. */
const char *jit_file_objection(const struct opened_file *opened, uid_t user, int64_t start_time);
