/* Draws a function's jumps as lines of ASCII beside its instructions. */
#pragma once

#include "symbols/code/machine_code.h"

enum {
    MOST_ARROW_LANES = 8
};

struct arrow_row {
    char text[MOST_ARROW_LANES + sizeof("->")];
};

/*
 * A row for each instruction, all of one width, for the caller to free. Short jumps go first, since
 * they are the inner loops, and one that finds no free lane is not drawn.
 */
struct arrow_row *arrows_draw(const struct machine_code *code);
