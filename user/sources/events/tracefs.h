/* The kernel's list of tracepoints. */
#pragma once

#include <stdbool.h>

#include "base/vector.h"

/* Its `events` directory. Where tracefs is not mounted, this is a mount that nobody else sees. */
int tracefs_open_events(void);

/* `name` is as in "block:block_rq_issue". -ENOENT if there is none. */
int tracefs_read_id(int events, const char *name, uint64_t *id);
/* Whether what comes before the colon is one of the groups. */
bool tracefs_has_group(int events, const char *name);
/* One name to a line. */
int tracefs_list(int events, byte_vector *names);
