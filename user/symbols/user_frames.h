/* Places the user-space frames of one recording in a profile, with their mappings. */
#pragma once

#include "base/table.h"
#include "symbols/jit/jit_symbols.h"
#include "symbols/placement.h"
#include "symbols/symbolizer.h"

#define NO_PROCESS UINT32_MAX

/*
 * Sets `placements[i]` for each frame i that is neither the kernel's nor in generated code.
 * The busiest main binary's mapping is added first.
 */
void place_file_frames(struct symbolizer *symbolizer, const struct recording *recording,
                       struct profile *profile, struct placement *placements);

/* Generated code changes over time, so its frames are placed sample by sample. */
struct generated_frames {
    const struct recording *recording;
    struct profile *profile;
    struct jit_cache *cache; /* NULL to look up no names */

    uint32_t open_process;
    struct jit_symbols *open_symbols;
    struct table placed; /* frame and version, to the location and whether it is named */
};

void generated_frames_deinit(struct generated_frames *generated);

/* The index of the process that generated a frame's code, or NO_PROCESS. */
uint32_t generating_process(const struct recording *recording, uint32_t frame);

/* Fastest when the frames of one process come together. */
struct placement place_generated_frame(struct generated_frames *generated, uint32_t frame,
                                       int64_t time);
