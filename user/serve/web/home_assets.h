/* The files of user/serve/home, and those of the profile page that they use. */
#pragma once

#include "views/html/assets.h"

extern const struct asset *const home_assets[];
