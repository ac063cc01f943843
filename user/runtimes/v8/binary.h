/* Finds V8 in a binary, which may be stripped. This runs in a worker. */
#pragma once

#include "runtimes/runtime.h"

/* As a runtime's `detect`. */
void *v8_detect(struct binary *binary, struct runtime_binaries *facts);
