/* Which release of CPython a binary has, and where that keeps things. */
#pragma once

#include "runtimes/interpreter/interpreter.h"

/* False if it has none. For one that is not supported, only `runtime` and `release` are set. */
bool python_describe(struct binary *binary, struct interpreter_binary *facts);
