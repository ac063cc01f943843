/* Some programs move their own code onto anonymous huge pages. */
#pragma once

#include "binary/binary.h"
#include "process/mappings.h"

/* Where anonymous memory lies over the program's code, puts the program's file back. */
void restore_remapped_text(struct mappings *mappings, const struct mapping_report *program,
                           const binary_segments *segments, uint64_t bias);
