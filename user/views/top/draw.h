/* Lays out `top` on the current curses screen. */
#pragma once

#include "views/top/state.h"

struct top_abilities {
    bool color;
    bool unicode;
};

void top_draw_prepare(struct top_abilities abilities);

/* Scrolls to the cursor, and notes the page's size. */
void top_draw(struct top *top, struct top_abilities abilities);
