/*
 * Go's state for a thread that stays asleep. BPF never runs on such a thread, so what it would have
 * read is fetched from the live process.
 */
#pragma once

#include "runtimes/go/rules.h"

void go_sleeper_read(struct loaded_binary binary, const struct miss_record *miss,
                     struct snapshot *snapshot, struct walk_position *position);

/* Appends pairs of NUL-terminated keys and values, within the limits that BPF has. */
void go_sleeper_labels(struct loaded_binary binary, const struct miss_record *miss,
                       struct snapshot *snapshot, byte_vector *labels);
