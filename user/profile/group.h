/* Starts each stack with frames named after its labels, so that any flame graph splits by them. */
#pragma once

#include "profile/profile.h"

/* The first key gives the root. A sample without a label gets no frame for it. `result` is fresh.
 */
void profile_group(struct profile *result, const struct profile *source, const char *const *keys,
                   size_t key_count);

/* Whether every stack that has a process already starts with it or with its service, maybe
 * after other groups. */
bool profile_is_grouped_by_process(const struct profile *profile);
