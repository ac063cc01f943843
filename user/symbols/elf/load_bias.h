/* Where a file was loaded, worked out from a profile's mapping on another machine, later. */
#pragma once

#include "binary/binary.h"
#include "profile/profile.h"

/* Runtime address minus ELF address. `binary` may be only the debug file of what was mapped. */
int mapping_load_bias(const struct profile_mapping *mapping, const struct binary *binary,
                      uint64_t *bias);

/* Whether the mapping has exactly the size of one of the file's code segments. */
bool mapping_is_whole_segment(const struct profile_mapping *mapping, const struct binary *binary,
                              uint64_t *bias);
