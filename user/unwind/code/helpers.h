/* The small functions that assembly calls without keeping to the convention. */
#pragma once

#include "unwind/code/code_view.h"

/* Whether it is seen to return, as are all that it calls. `budget` counts instructions down. */
bool helper_returns(struct code_view view, uint64_t function, int *budget);
