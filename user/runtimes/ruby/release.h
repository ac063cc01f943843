/* Tells Ruby's releases apart, and finds its internals in a binary. This runs in a worker. */
#pragma once

#include "runtimes/interpreter/interpreter.h"

/* False if the binary has no Ruby. */
bool ruby_describe(struct binary *binary, struct interpreter_binary *facts);
