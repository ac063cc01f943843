/* The functions at the root of every stack, which a stripped glibc does not name. */
#pragma once

#include "binary/binary.h"

/* Takes a function's bounds, and goes by what only that function does. NULL for any other. */
const char *glibc_root_name(const struct binary *binary, uint64_t start, uint64_t end);
