/* The files of user/views/page. */
#pragma once

#include "views/html/assets.h"

/* All that the profile page needs. */
extern const struct asset *const page_assets[];

/* Those that suit any page. canvas.js and tooltip.js import dom.js. */
extern const struct asset page_theme, page_dom, page_format, page_canvas, page_tooltip;
