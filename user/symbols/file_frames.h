/* Gives the user-space frames of one recording their locations and mappings in a profile. */
#pragma once

#include "profile/recording.h"
#include "symbols/locations.h"
#include "symbols/symbolizer.h"

/*
 * Sets `frame_locations[i]` for each frame i that is neither the kernel's nor in generated code.
 * The busiest main binary's mapping is added first.
 */
void locate_file_frames(struct symbolizer *symbolizer, const struct recording *recording,
                        struct profile *profile, struct frame_location *frame_locations);

uint32_t add_recorded_mapping(struct profile *profile, const struct recorded_mapping *mapping,
                              const char *path, unsigned flags);
