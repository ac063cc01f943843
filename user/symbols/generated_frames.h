/*
 * Names for the code that processes generate, from the jitdump files and perf maps that they write.
 * Anyone can put such a file in /tmp, so one is used only if it is the process's own.
 *
 * The code at an address changes over time, so a frame is asked about with its sample's time. Ask
 * for some of one process's, have them named, and then look them up.
 */
#pragma once

#include "profile/recording.h"
#include "symbols/locations.h"
#include "symbols/naming_link.h"

#define NO_PROCESS UINT32_MAX

/* All zeroes but for the first four is an empty one. */
struct generated_frames {
    const struct recording *recording;
    struct profile *profile;
    struct naming_link *link;    /* NULL to look up no names */
    struct interner *complaints; /* the files that have been warned of */

    uint32_t open_process; /* its index plus 1 */
    struct target_file *perf_map;
    struct target_file *jitdump;
    struct interner questions;
    VECTOR(struct frame_location) locations; /* by question */
};

void generated_frames_deinit(struct generated_frames *generated);

/* The index of the process that generated a frame's code, or NO_PROCESS. */
uint32_t generating_process(const struct recording *recording, uint32_t frame);

/* Forgets the last questions and their answers. */
void generated_frames_begin(struct generated_frames *generated);
/* Returns false once there are as many questions as should be asked at once. */
bool generated_frames_ask(struct generated_frames *generated, uint32_t frame, int64_t time);
void generated_frames_name(struct generated_frames *generated, uint32_t process);
struct frame_location generated_frames_find(const struct generated_frames *generated,
                                            uint32_t frame, int64_t time);
