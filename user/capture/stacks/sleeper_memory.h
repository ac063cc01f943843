/* Lets the snapshot of a thread that is asleep fetch pages as the walker comes to them. */
#pragma once

#include "capture/sample.h"
#include "process/target_reader.h"

struct sleeper_memory {
    struct raw_sample *sample;
    const struct target_reader *reader;
};

/* Holds for as long as `memory` does. It does nothing for any other sample. */
void sleeper_memory_connect(struct sleeper_memory *memory);

/* For a sample that is about to wait: its thread may wake before the walk goes on. */
void sleeper_memory_read_ahead(struct sleeper_memory *memory);
