/* What each path answers. */
#pragma once

#include "serve/web/http.h"

/* Its context is the struct web. */
http_handler routes_handle;
