/* The hottest functions' instructions, as the Routines of page/tables/instructions.js. */
#pragma once

#include <stdio.h>

#include "views/source/source.h"

/* Writes the items of a JSON array. A function whose code cannot be shown is left out. */
void html_write_routines(const struct profile *profile, struct sources *sources, FILE *json);
