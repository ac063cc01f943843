/* Decodes a code object's table of lines, which has had three forms. */
#pragma once

#include "runtimes/interpreter/interpreter.h"

/* Appends to `lines`. Positions are bytes of bytecode. A damaged table gives lines as far as it
 * can. */
void python_decode_lines(unsigned minor, struct span table, uint32_t first_line,
                         line_starts *lines);
