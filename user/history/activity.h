/* Time by process over a range of history, for a chart. It reads only the pieces' headers. */
#pragma once

#include "history/history.h"

/*
 * Writes the Activity of serve/home/api.js. The range is clipped to what there is, and divided into
 * a few hundred steps of at least `finest_step`.
 */
void activity_write_json(const struct history *history, struct stretch range, int64_t finest_step,
                         FILE *stream);
