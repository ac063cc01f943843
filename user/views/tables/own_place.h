/* Where in a stack the program's own code called on the system, past the libraries in between. */
#pragma once

#include "views/frames.h"

/* The C library, or the runtime of a compiled language. */
bool is_system_library(const struct frames *frames, const struct shown_frame *frame);

/* Of the frames from `first` to `end`, of which there are some. */
size_t own_place(const struct frames *frames, const shown_stack *stack, size_t first, size_t end);
/* The script's own call of the builtin that the frame `at` is in. Gives `at` if there is none. */
size_t script_place(const struct frames *frames, const shown_stack *stack, size_t at, size_t end);
