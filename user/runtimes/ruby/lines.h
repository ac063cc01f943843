/* Ruby's line tables: an entry for each run of instructions, and an index of where each starts. */
#pragma once

#include "runtimes/interpreter/interpreter.h"

/* `positions` is the length of the sequence. A table with a single entry has no index. */
void ruby_decode_lines(struct span entries, struct span index, uint32_t positions,
                       line_starts *lines);
