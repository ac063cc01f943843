/* The values of the `state` and `wait` labels. */
#pragma once

#include "records.h"
#include "sources/waits/wake_path.h"

const char *thread_state_name(enum thread_state state);

/* `file_mode` is that of the wait's object, or 0. */
const char *wait_kind_name(const struct waits_details *wait, uint16_t file_mode,
                           enum wake_cause cause);

/* Tells BPF which calls have an object in their first argument. */
void wait_subjects_list(__u8 subjects[KNOWN_SYSTEM_CALLS]);
