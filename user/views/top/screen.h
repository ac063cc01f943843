/* The terminal of `top`, through curses. */
#pragma once

#include "base/log.h"
#include "views/top/state.h"

enum {
    TOP_NO_KEY = -1
};

struct top_screen;

/* Until it is destroyed, whatever goes to stderr is held back, and then printed. */
int top_screen_create(struct top_screen **screen, struct error *error);
void top_screen_destroy(struct top_screen **screen);

/* Never waits. Poll standard input for more. */
int top_screen_next_key(struct top_screen *screen);

/* Puts the newest line of stderr, if there is a new one, into the message. Then draws. */
void top_screen_draw(struct top_screen *screen, struct top *top);
