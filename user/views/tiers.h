/* The tiers in which one function ran, as in "C1+C2+interpreted". */
#pragma once

#include "profile/frame_kind.h"

/* Adds one in alphabetical order. Fails, and leaves none, if either is empty or there is no room.
 */
bool tiers_add(struct frame_tier *tiers, struct frame_tier tier);
